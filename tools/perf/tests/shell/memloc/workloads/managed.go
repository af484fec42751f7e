// SPDX-License-Identifier: GPL-2.0
// Usage: managed TREES. Makes garbage of that many trees.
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

func main() {
	trees, _ := strconv.Atoi(os.Args[1])
	for i := 0; i < trees; i++ {
		kept[i%len(kept)] = tree(14)
	}
}
