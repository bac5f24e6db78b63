package command

import (
	"context"

	"github.com/coreos/go-systemd/v22/daemon"
)

// Service is UntilSignal for a command that systemd may be running. Call ready once it can do its work.
func Service() (ctx context.Context, ready, stop func()) {
	// Outside systemd this does nothing, and inside it a failure shows as a unit that never starts.
	notify := func(state string) { _, _ = daemon.SdNotify(false, state) }
	signalled, cancel := UntilSignal()
	ctx, end := context.WithCancel(context.Background())
	context.AfterFunc(signalled, func() {
		notify(daemon.SdNotifyStopping)
		end()
	})
	return ctx, func() { notify(daemon.SdNotifyReady) }, cancel
}
