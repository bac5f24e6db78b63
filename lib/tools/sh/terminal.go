package sh

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"agentd/lib/term"
)

// maxTypedLine is the longest line that a terminal in line mode keeps; it drops the rest in silence.
const maxTypedLine = 4095

// terminal is our end of a pty.
type terminal struct {
	master *os.File
	device string
}

func openTerminal() (_ *terminal, device *os.File, _ error) {
	blocking, device, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	// The library leaves its file blocking, where neither deadlines nor Close can end a read.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		device.Close()
		return nil, nil, err
	}
	err = errors.Join(unix.SetNonblock(fd, true), pty.Setsize(device, &pty.Winsize{Rows: term.Rows, Cols: term.Columns}))
	master := os.NewFile(uintptr(fd), blocking.Name())
	if err != nil {
		return nil, nil, errors.Join(err, master.Close(), device.Close())
	}
	return &terminal{master: master, device: device.Name()}, device, nil
}

// modes returns the terminal's local flags. A closed one is taken to be ordinary.
func (t *terminal) modes() uint64 {
	flags := uint64(unix.ICANON | unix.ECHO)
	if conn, err := t.master.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) {
			if modes, err := unix.IoctlGetTermios(int(fd), getTermios); err == nil {
				flags = uint64(modes.Lflag)
			}
		})
	}
	return flags
}

// readsKeys reports whether a program has turned line mode off, as editors and REPLs do.
func (t *terminal) readsKeys() bool { return t.modes()&unix.ICANON == 0 }

// hidesLine reports whether a line is being read with echo off, as a password is.
func (t *terminal) hidesLine() bool { return t.modes()&(unix.ICANON|unix.ECHO) == unix.ICANON }

// hasReader reports whether a process is blocked reading the terminal. On Linux such a process holds
// the terminal's read lock, which makes even an empty non-blocking read fail. This sees sudo too.
func (t *terminal) hasReader() bool {
	fd, err := unix.Open(t.device, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	_, err = unix.Read(fd, nil)
	return errors.Is(err, unix.EAGAIN)
}

// press types keys. A newline is sent as the Enter key, which line mode turns back into one.
func (t *terminal) press(keys string) error {
	keys = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(keys)
	for line := range strings.SplitSeq(keys, "\r") {
		if len(line) > maxTypedLine && !t.readsKeys() {
			return errors.New("a typed line cannot be longer than 4,095 bytes; put the text in a file and redirect it")
		}
	}
	_ = t.master.SetWriteDeadline(time.Now().Add(2 * time.Second)) // on a closed file the write fails too
	if _, err := t.master.WriteString(keys); err != nil {
		return errors.New("the program is not reading what is typed")
	}
	return nil
}

// queries are those that programs stall on, with an answer that lets them go on.
var queries = [][2]string{{"\x1b[6n", "\x1b[1;1R"}, {"\x1b[c", "\x1b[?62c"}}

func (t *terminal) answerQueries(output string) {
	if !strings.Contains(output, "\x1b[") {
		return
	}
	for _, query := range queries {
		// In line mode nobody is listening: it is only a recording being printed.
		if strings.Contains(output, query[0]) && t.readsKeys() {
			_ = t.press(query[1]) // the program that asked has gone
		}
	}
}
