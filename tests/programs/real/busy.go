// SPDX-License-Identifier: MIT
// Preemption by signal, moving stacks, profiling signals, a recovered fault and a child.
package main

import (
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"runtime/pprof"
)

type node struct{ left, right *node }

func tree(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{tree(depth - 1), tree(depth - 1)}
}

func (n *node) size() int {
	if n == nil {
		return 0
	}
	return 1 + n.left.size() + n.right.size()
}

func followNil() (caught bool) {
	defer func() { caught = recover() != nil }()
	return tree(0).left == nil
}

func main() {
	pprof.StartCPUProfile(io.Discard)
	go func() {
		for { // only a signal can stop this for the collector
		}
	}()
	sizes := make(chan int)
	for i := 0; i < 40; i++ {
		go func(depth int) { sizes <- tree(depth).size() }(10 + i%6)
	}
	sum := 0
	for i := 0; i < 40; i++ {
		sum += <-sizes
	}
	runtime.GC()
	output, err := exec.Command("echo", "child").Output()
	pprof.StopCPUProfile()
	fmt.Println(sum, followNil(), string(output), err)
}
