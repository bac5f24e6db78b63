//go:build linux

// Command bench measures the speed goals, beside any other agents that are on PATH.
// share/doc/figures.md has the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
)

// parts can be named on the command line. Each file registers its own.
var parts = map[string]func(*bench){}

// bench stands in for a test, so that the test kit can be used.
type bench struct {
	runs int
	// isolated says that nothing beyond loopback can be reached, so other agents may run.
	isolated bool
	cleanups []func()
	missed   int
}

func main() {
	log.SetFlags(0)
	b := new(bench)
	flag.IntVar(&b.runs, "runs", 3, "runs of each contender")
	floor := flag.String("floor", "", "be the least agent, against the model at this address")
	if flag.Parse(); *floor != "" {
		leastAgent(*floor)
		return
	}
	b.isolated = isolate()
	names := flag.Args()
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(parts))
	}
	for _, name := range names {
		if parts[name] == nil {
			log.Fatalf("there is no part %q; there are: %s", name, strings.Join(slices.Sorted(maps.Keys(parts)), ", "))
		}
		fmt.Printf("\n== %s\n", name)
		parts[name](b)
		b.cleanUp()
	}
	if b.missed > 0 {
		log.Fatalf("\n%d goals were missed", b.missed)
	}
}

// goal reports a figure that should be at most limit.
func (b *bench) goal(what string, got, limit float64) {
	verdict := "met   "
	if got > limit {
		verdict, b.missed = "MISSED", b.missed+1
	}
	fmt.Printf("%s %s: %.5g, at most %.5g\n", verdict, what, float64(int(got*100+0.5))/100, float64(int(limit*100+0.5))/100)
}

func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1)+0.5)]
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func (b *bench) cleanUp() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
	b.cleanups = nil
}

func (*bench) Helper()                             {}
func (b *bench) Cleanup(cleanup func())            { b.cleanups = append(b.cleanups, cleanup) }
func (b *bench) Errorf(format string, args ...any) { b.Fatalf(format, args...) }

func (b *bench) Fatalf(format string, args ...any) {
	b.cleanUp()
	log.Fatalf(format, args...)
}

func (b *bench) TempDir() string {
	folder, err := os.MkdirTemp("", "bench-")
	if err != nil {
		b.Fatalf("%v", err)
	}
	b.Cleanup(func() { os.RemoveAll(folder) })
	return folder
}
