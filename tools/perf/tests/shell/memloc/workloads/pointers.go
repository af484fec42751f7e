// SPDX-License-Identifier: GPL-2.0

// The loop "element" of pointers.c, in Go. It takes the seconds, and prints the same line.
package main

import (
	"fmt"
	"math/rand"
	"os"
	"strconv"
	"syscall"
	"unsafe"
)

const items = 1 << 19
const clockMonotonic, clockProcess = 1, 2

type item struct {
	before [24]byte
	x      int64
	after  [32]byte
}

func now(clock uintptr) float64 {
	var time syscall.Timespec

	syscall.Syscall(syscall.SYS_CLOCK_GETTIME, clock, uintptr(unsafe.Pointer(&time)), 0)
	return float64(time.Nano()) / 1e9
}

//go:noinline
func element(pointers []*item) (sum int64) {
	for _, p := range pointers {
		sum += p.x
	}
	return sum
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	pool := make([]item, items)
	pointers := make([]*item, items)

	for i, place := range rand.Perm(items) {
		pool[i].x = int64(i)
		pointers[i] = &pool[place]
	}
	fmt.Printf("%d 0 %d %.9f\n", unsafe.Pointer(&pool[0]), unsafe.Pointer(&pointers[0]),
		now(clockMonotonic))
	for end := now(clockProcess) + seconds; now(clockProcess) < end; {
		element(pointers)
	}
}
