// SPDX-License-Identifier: GPL-2.0
// As fields.c, with slices, embedded structs, interfaces and atomics.
package main

import (
	"bufio"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"
)

const count = 2048

type Point struct{ X, Y int32 }

type Order struct {
	ID       int64
	Price    float64
	Quantity int32
	Corners  [3]Point
	Visits   atomic.Int64
}

type Header struct{ Weight int64 }

type Parcel struct {
	Header
	Route int64
	Next  *Parcel
}

type Shape interface{ Area() int64 }

type Disc struct{ Colour, Radius int64 }

type Shop struct {
	Orders  []Order
	Parcels []*Parcel
	Shapes  []Shape
}

var out = bufio.NewWriter(os.Stdout)
var sink int64

func tell[T any](name string, member *T) {
	fmt.Fprintf(out, "main.%s %p %d 1 1\n", name, member, unsafe.Sizeof(*member))
}

func scatter(i int) int { return (i*1237 + 1) % count }

//go:noinline
func (disc *Disc) Area() int64 { return 3 * disc.Radius * disc.Radius }

//go:noinline
func revenue(orders []Order) (sum float64) {
	for i := range orders {
		sum += orders[i].Price * float64(orders[i].Quantity)
	}
	return
}

//go:noinline
func (shop *Shop) find(i int) *Order { return &shop.Orders[scatter(i)] }

//go:noinline
func (shop *Shop) visit() {
	for i := 0; i < count; i++ {
		sink += int64(shop.find(i).Corners[i%3].Y)
		if i%8 == 0 {
			shop.Orders[i].Visits.Add(1)
		}
	}
}

//go:noinline
func (shop *Shop) ship() {
	for _, parcel := range shop.Parcels {
		parcel.Route += parcel.Next.Weight
	}
}

//go:noinline
func walk(parcel *Parcel) (sum int64) {
	for i := 0; i < count; i++ {
		sum += parcel.Weight
		parcel = parcel.Next
	}
	return
}

//go:noinline
func (shop *Shop) draw() {
	for _, shape := range shop.Shapes {
		sink += shape.Area()
	}
}

func microseconds() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1000
}

func main() {
	shop := &Shop{make([]Order, count), make([]*Parcel, count), make([]Shape, count)}
	for i := range shop.Parcels {
		shop.Parcels[i] = new(Parcel)
	}
	for i, parcel := range shop.Parcels {
		order, disc := &shop.Orders[i], &Disc{1, 2}
		parcel.Next = shop.Parcels[scatter(i)]
		shop.Shapes[i] = disc
		fmt.Fprintf(out, "main.Order.(nil_check) %p 1 1 1\n", order)
		tell("Order.Price", &order.Price)
		tell("Order.Quantity", &order.Quantity)
		tell("Order.Visits", &order.Visits)
		for c := range order.Corners {
			tell("Order.Corners[].Y", &order.Corners[c].Y)
		}
		tell("Parcel.Header.Weight", &parcel.Weight)
		tell("Parcel.Route", &parcel.Route)
		tell("Parcel.Next", &parcel.Next)
		tell("Disc.Radius", &disc.Radius)
		tell("Shop.Parcels[]", &shop.Parcels[i])
		tell("Shop.Shapes[]", &shop.Shapes[i])
	}
	out.Flush()

	for start := microseconds(); microseconds() < start+200000; {
		for i := 0; i < 8; i++ {
			sink += int64(revenue(shop.Orders)) + walk(shop.Parcels[0])
			shop.visit()
			shop.ship()
			shop.draw()
		}
	}
}
