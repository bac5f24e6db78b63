//go:build linux

package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"agentd/lib/testkit"
)

const isolatedVariable = "BENCH_ISOLATED"

// isolate runs the benchmark again in a network of its own, where other agents cannot call home.
// It returns false if that cannot be had.
func isolate() bool {
	if os.Getenv(isolatedVariable) != "" {
		if err := raiseLoopback(); err != nil {
			log.Fatal(err)
		}
		return true
	}
	testkit.Bin() // while modules can still be downloaded
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolatedVariable+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := cmd.Start(); err != nil {
		log.Printf("other agents are left out, because there is no private network to run them in: %v", err)
		return false
	}
	_ = cmd.Wait() // the status is passed on
	os.Exit(cmd.ProcessState.ExitCode())
	return false
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	request, nameErr := unix.NewIfreq("lo")
	if err = errors.Join(err, nameErr); err != nil {
		return err
	}
	defer unix.Close(socket)
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// runSampled runs a command to its end or a limit, and returns the peak of its family's summed RSS, in MiB.
func runSampled(cmd *exec.Cmd, limit time.Duration) (peak float64, err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	defer unix.Kill(-cmd.Process.Pid, unix.SIGKILL)
	defer time.AfterFunc(limit, func() { _ = unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }).Stop()
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	var before map[int]float64
	for {
		select {
		case err := <-done:
			return peak, err
		case <-time.After(50 * time.Millisecond):
		}
		// A process counts from its second sighting, since a fork shows its parent's RSS until it execs.
		now, sum := familyRSS(cmd.Process.Pid), 0.0
		for pid := range before {
			sum += now[pid]
		}
		peak, before = max(peak, sum), now
	}
}

func familyRSS(root int) map[int]float64 {
	children, sizes := map[int][]int{}, map[int]float64{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid < root {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		statm, _ := os.ReadFile("/proc/" + entry.Name() + "/statm")
		var state string
		var parent, total, resident int
		// One that has just ended reads as zeros.
		_, _ = fmt.Sscan(string(stat[strings.LastIndexByte(string(stat), ')')+1:]), &state, &parent)
		_, _ = fmt.Sscan(string(statm), &total, &resident)
		children[parent], sizes[pid] = append(children[parent], pid), float64(resident*os.Getpagesize())/(1<<20)
	}
	family := map[int]float64{}
	for queue := []int{root}; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		family[queue[0]] = sizes[queue[0]]
	}
	return family
}
