package proc

import (
	"bytes"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const ticksPerSecond = 100 // USER_HZ, the same on every port of Linux that Go runs on

var adopting atomic.Bool

// AdoptOrphans makes this process the parent of descendants that lose theirs, and reaps them.
// It suits only a process that starts all its children through a Family.
func AdoptOrphans() {
	if unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != nil {
		return
	}
	adopting.Store(true)
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, unix.SIGCHLD)
	go func() {
		for range deaths {
			time.Sleep(20 * time.Millisecond) // by now exec.Cmd has reaped its own, and most often nothing is left
			var info unix.Siginfo
			if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil && info.Signo != 0 {
				reapOrphans()
			}
		}
	}()
}

func reapOrphans() {
	for _, p := range list(moment{}) {
		if p.zombie && adopted(p) {
			_, _ = unix.Wait4(p.pid, nil, unix.WNOHANG, nil)
		}
	}
}

// moment is a point in time, with the newest process id at it.
type moment struct {
	ticks   uint64
	lastPID int
}

func now() moment {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime)
	m := moment{ticks: uint64(uptime.Nano() / (1e9 / ticksPerSecond))}
	if fields := strings.Fields(readSmall("/proc/loadavg")); len(fields) == 5 {
		m.lastPID, _ = strconv.Atoi(fields[4])
	}
	return m
}

// list returns at least the processes born since a moment. Ids are handed out in order, so after a
// quick command only a few need a look, however busy the machine is.
func list(since moment) []process {
	var pids []int
	if present := now(); since.lastPID > 0 && present.ticks-since.ticks < ticksPerSecond &&
		present.lastPID >= since.lastPID && present.lastPID-since.lastPID < 200 {
		for pid := since.lastPID + 1; pid <= present.lastPID; pid++ {
			pids = append(pids, pid)
		}
	} else {
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			if pid, err := strconv.Atoi(entry.Name()); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	var processes []process
	for _, pid := range pids {
		if p, ok := inspect(pid); ok {
			processes = append(processes, p)
		}
	}
	return processes
}

func inspect(pid int) (process, bool) {
	stat := readSmall("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name before the last ")" may hold anything.
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) < 20 {
		return process{}, false
	}
	p := process{pid: pid, zombie: fields[0] == "Z" || fields[0] == "X"}
	p.parent, _ = strconv.Atoi(fields[1])
	p.session, _ = strconv.Atoi(fields[3])
	p.born, _ = strconv.ParseUint(fields[19], 10, 64)
	return p, true
}

// readSmall takes three system calls where os.ReadFile takes ten, on the path of every command.
func readSmall(path string) string {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var buffer [1024]byte
	n, _ := unix.Read(fd, buffer[:])
	return string(buffer[:max(n, 0)])
}

func markOf(pid int) string {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	for entry := range bytes.SplitSeq(environ, []byte{0}) {
		if mark, ok := bytes.CutPrefix(entry, []byte(MarkVariable+"=")); ok {
			return string(mark)
		}
	}
	return ""
}
