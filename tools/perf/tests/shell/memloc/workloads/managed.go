// SPDX-License-Identifier: GPL-2.0
// Usage: managed TREES [TABLES]. Makes garbage of that many trees, and fills that many tables.
package main

import (
	"os"
	"strconv"
)

type node struct{ left, right *node }

func tree(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{tree(depth - 1), tree(depth - 1)}
}

var kept [64]*node
var table []int

func main() {
	trees, _ := strconv.Atoi(os.Args[1])
	for i := 0; i < trees; i++ {
		kept[i%len(kept)] = tree(14)
	}
	if len(os.Args) > 2 {
		tables, _ := strconv.Atoi(os.Args[2])
		for i := 0; i < tables; i++ {
			table = make([]int, 700000)
			for at := 0; at < len(table)*4; at++ {
				table[at*7919%len(table)]++
			}
		}
	}
}
