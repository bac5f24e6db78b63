package browser

import (
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"agentd/lib/config"
)

// Login opens a visible window on the profile, and keeps what a person signs in to until they close it.
func Login(ctx context.Context, cfg *config.Config, address string, tell func(string)) error {
	if cfg.Get(config.BrowserAttach) != "" || cfg.Get(config.BrowserProfile) == "none" {
		return errors.New("there is no profile to sign in to while browser_attach is set or browser_profile is none")
	}
	if runtime.GOOS != "darwin" && os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
		return errors.New("there is no display to open a window on; press Take over in agent-view and sign in there")
	}
	profile, err := openProfile(cfg)
	if err != nil {
		return err
	}
	defer profile.close()
	// It is a person who drives this window, so pages are not told that a program does.
	child, err := launch(cfg, profile, "--no-startup-window", "--disable-blink-features=AutomationControlled")
	if err != nil {
		return err
	}
	defer child.Close()
	b := &browser{profile: profile, state: cfg.Dir}
	b.wire = newWire(child, func(message) {})
	b.wire.client.Start(b.wire)
	starting, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(child.refused, cancel)
	if b.call(starting, "Browser.getVersion", nil, nil) != nil {
		return child.explain(profile)
	}
	if profile.jar != nil {
		err = profile.jar.load(ctx, b.session)
	}
	if err == nil {
		address, err = b.address(ctx, "", address)
	}
	if err == nil {
		err = b.call(ctx, "Target.createTarget", params{"url": address, "newWindow": true}, nil)
	}
	if err != nil {
		return err
	}
	if profile.copied {
		tell("A session is using this profile, so only cookies will be kept, and not a site's other storage.")
	}
	tell("Sign in, then close the window.")
	return b.keepUntilClosed(ctx)
}

func (b *browser) keepUntilClosed(ctx context.Context) error {
	for open := true; open; {
		var reply struct{ TargetInfos []struct{} }
		open = sleep(ctx, 300*time.Millisecond) &&
			b.call(ctx, "Target.getTargets", params{"filter": []params{{"type": "page"}}}, &reply) == nil && len(reply.TargetInfos) > 0
		if b.profile.jar == nil {
			continue
		}
		if err := b.profile.jar.save(b.wire.alive, b.session); err != nil && b.wire.alive.Err() == nil {
			return err
		}
	}
	return nil
}
