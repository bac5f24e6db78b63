package proc

import (
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const zombieState = 5 // SZOMB in sys/proc.h

var adopting atomic.Bool

// AdoptOrphans does nothing: macOS has no subreapers.
func AdoptOrphans() {}

type moment struct{ ticks uint64 }

func now() moment { return moment{} }

func list(moment) []process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	processes := make([]process, len(infos))
	for i := range infos {
		processes[i] = fromInfo(&infos[i])
	}
	return processes
}

func inspect(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return fromInfo(info), true
}

func fromInfo(info *unix.KinfoProc) process {
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return process{
		pid: pid, parent: int(info.Eproc.Ppid), session: session,
		born: uint64(info.Proc.P_starttime.Nano()), zombie: info.Proc.P_stat == zombieState,
	}
}

// markOf finds nothing, so a process that leaves its session and loses its parent escapes.
func markOf(int) string { return "" }
