//go:build linux

package proc

import (
	"os"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Terminal opens a terminal for the account.
func (a *Account) Terminal(rows, columns uint16) (master, slave *os.File, err error) {
	master, slave, err = Terminal(rows, columns)
	if err != nil {
		return nil, nil, err
	}
	if err := a.Own(slave.Name()); err != nil {
		master.Close()
		slave.Close()
		return nil, nil, err
	}
	return master, slave, nil
}

// Terminal opens a terminal whose master is non-blocking.
func Terminal(rows, columns uint16) (master, slave *os.File, err error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		slave.Close()
		return nil, nil, err
	}
	_ = unix.SetNonblock(fd, true) // cannot fail on an open file
	master = os.NewFile(uintptr(fd), "terminal")
	Resize(master, rows, columns)
	if modes, err := unix.IoctlGetTermios(fd, unix.TCGETS); err == nil {
		modes.Iflag |= unix.IUTF8
		_ = unix.IoctlSetTermios(fd, unix.TCSETS, modes) // only erasing a wide character depends on it
	}
	return master, slave, nil
}

// Resize sets a terminal's size, and does nothing to one that is closed.
func Resize(master *os.File, rows, columns uint16) {
	WithFD(master, func(fd int) {
		_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns})
	})
}

// WithFD lends use the descriptor of a file or socket, unless that is closed. Unlike Fd, it leaves it non-blocking.
func WithFD(file syscall.Conn, use func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}
