//go:build linux

package main

import (
	"flag"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"
	"time"
)

func init() { parts["browser"] = benchBrowser }

var (
	browserPages = flag.String("pages", "form,huge,app", "the pages that the browser part times")
	browserApp   = flag.String("app", "", "folder of a single-page app, whose index.html shows a text box and a button")
)

var operations = []string{"navigate", "snapshot", "fill", "click", "screenshot"}

// browsing is one driver's figures on one page.
type browsing struct {
	// ms holds the times of each operation, and under "round" their sums.
	ms       map[string][]float64
	snapshot int
	rss      float64
	failure  error
}

func benchBrowser(b *bench) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		fmt.Println("left out: it needs chromium on PATH")
		return
	}
	kinds := []driverKind{ourDriver}
	for _, peer := range peerDrivers {
		if _, err := exec.LookPath(peer.command); err == nil && b.isolated {
			kinds = append(kinds, peer)
		}
	}
	site := newBrowserSite(b)
	drivers, colds := make([]*driver, len(kinds)), make([][]float64, len(kinds))
	for run := range b.runs {
		for i, kind := range kinds {
			start := time.Now()
			drivers[i] = kind.start(b, chromium)
			if _, err := drivers[i].do("navigate", site.url+"/form"); err != nil {
				b.Fatalf("%s: %v", kind.command, err)
			}
			if colds[i] = append(colds[i], milliseconds(time.Since(start))); run < b.runs-1 {
				drivers[i].stop()
			}
		}
	}
	bestCold := math.Inf(1)
	for i, kind := range kinds {
		if fmt.Printf("%-20s starts and navigates in %.0f ms\n", kind.command, median(colds[i])); i > 0 {
			bestCold = min(bestCold, median(colds[i]))
		}
	}
	if len(kinds) > 1 {
		b.goal("cold start, against the best peer's", median(colds[0]), bestCold)
	}
	for _, page := range site.pages(b) {
		if slices.Contains(strings.Split(*browserPages, ","), page.name) {
			page.report(b, drivers, page.measure(site, drivers))
		}
	}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// measure lets the drivers take turns, so that they share the machine's noise.
func (p browserPage) measure(site *browserSite, drivers []*driver) []browsing {
	all := make([]browsing, len(drivers))
	for round := range p.warmUp + p.rounds {
		for i, d := range drivers {
			if round <= p.warmUp {
				all[i].ms = map[string][]float64{}
			}
			if all[i].failure == nil {
				all[i].failure = p.round(site, d, &all[i], fmt.Sprintf("%s-%d-%d", p.name, i, round))
			}
			time.Sleep(100 * time.Millisecond) // so that what one does after replying is not charged to the next
		}
	}
	return all
}

// round does each operation once. The page itself then says whether the click saw the typed value.
func (p browserPage) round(site *browserSite, d *driver, figures *browsing, value string) (err error) {
	spent := map[string]float64{}
	timed := func(operation string, args ...string) (reply driverReply) {
		if err == nil {
			reply, err = d.do(operation, args...)
			spent[operation] += reply.ms
			spent["round"] += reply.ms
		}
		return reply
	}
	timed("navigate", site.url+p.path+"?"+value)
	var outline, box, button string
	// An app may still be drawing itself, and a driver that does not wait pays for each further look.
	for tries := 0; tries < 20 && (box == "" || button == ""); tries++ {
		outline = timed("snapshot").text
		box, button = findRef(outline, "textbox"), findRef(outline, `button "`)
	}
	if err == nil && (box == "" || button == "") {
		return fmt.Errorf("its snapshot lacks a text box or a button: %.300q", outline)
	}
	timed("fill", box, value)
	timed("click", button)
	if shot := timed("screenshot"); err != nil {
		return err
	} else if !shot.picture {
		return fmt.Errorf("its screenshot has no picture: %.300q", shot.text)
	}
	for operation, ms := range spent {
		figures.ms[operation] = append(figures.ms[operation], ms)
	}
	figures.snapshot, figures.rss = len(outline), max(figures.rss, d.rss())
	return site.confirm(d, value)
}

func (p browserPage) report(b *bench, drivers []*driver, all []browsing) {
	columns := append(slices.Clone(operations), "round")
	fmt.Printf("\n%s; median ms of %d rounds\n%-20s", p.about, p.rounds, "")
	for _, column := range append(slices.Clone(columns), "snapshot B", "RSS MiB") {
		fmt.Printf(" %10s", column)
	}
	best := map[string]float64{}
	for i, figures := range all {
		if fmt.Printf("\n%-20s", drivers[i].command); figures.failure != nil {
			fmt.Printf(" failed: %.400v", figures.failure)
			continue
		}
		row := map[string]float64{"rss": figures.rss}
		for _, column := range columns {
			row[column] = median(figures.ms[column])
			fmt.Printf(" %10.1f", row[column])
		}
		fmt.Printf(" %10d %10.1f", figures.snapshot, figures.rss)
		for column, value := range row {
			if least, seen := best[column]; i > 0 && (!seen || value < least) {
				best[column] = value
			}
		}
	}
	own := all[0]
	if fmt.Println(); own.failure != nil {
		b.Fatalf("so its figures mean nothing")
	}
	if frames := drivers[0].newFrames(); frames == 0 {
		b.Fatalf("no frame was recorded, so its figures mean nothing")
	} else {
		fmt.Printf("       %d frames were recorded\n", frames)
	}
	if !p.hasGoals {
		return
	}
	b.goal("snapshot bytes", float64(own.snapshot), 12_000)
	if len(best) > 0 {
		b.goal("round, against half the best peer's", median(own.ms["round"]), best["round"]/2)
		for _, operation := range operations {
			b.goal(operation+", against the best peer's", median(own.ms[operation]), best[operation])
		}
		b.goal("driver's RSS, against half the best peer's", own.rss, best["rss"]/2)
	}
}
