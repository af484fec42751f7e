// SPDX-License-Identifier: GPL-2.0

// All of its time is in library code that is inlined at one line.
package main

import "sync/atomic"

var counter atomic.Int64

func main() {
	for i := int64(0); i < 10000000; i++ {
		counter.Add(i) // the line
	}
}
