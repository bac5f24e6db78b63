package command

import (
	"context"

	"github.com/coreos/go-systemd/v22/daemon"
)

// Service is UntilSignal for a command that systemd may be running. Call ready once it can do its work.
func Service() (ctx context.Context, ready, stop func()) {
	ctx, cancel := UntilSignal()
	// Outside systemd these do nothing, and inside it a failure shows as a unit that never starts.
	context.AfterFunc(ctx, func() { _, _ = daemon.SdNotify(false, daemon.SdNotifyStopping) })
	return ctx, func() { _, _ = daemon.SdNotify(false, daemon.SdNotifyReady) }, cancel
}
