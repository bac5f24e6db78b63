package browser

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/lib/config"
	"agentd/lib/store"
)

// preferences keep what is typed into forms out of a new profile's files.
const preferences = `{"credentials_enable_service":false,"autofill":{"profile_enabled":false,"credit_card_enabled":false},` +
	`"profile":{"password_manager_leak_detection":false},"plugins":{"always_open_pdf_externally":true}}`

// trails are the parts of a profile that record addresses, where a form may have put a password.
var trails = []string{
	"Default/History*", "Default/Sessions*", "Default/Favicons*", "Default/Top Sites*", "Default/Shortcuts*",
	"Default/Network Action Predictor*", "segmentation_platform",
}

// profile is the folder that one browser runs on.
type profile struct {
	folder string
	// scratch holds what lasts only as long as this browser.
	scratch string
	// jar is nil unless the profile is a named one.
	jar *jar
	// foreign says that the folder is a person's own, and copied that it stands in for one in use.
	foreign, copied bool
	// claimed says that the folder is a named profile's, and that no other browser has it.
	claimed bool
	locks   []*os.File
}

func openProfile(cfg *config.Config) (*profile, error) {
	name := cfg.Get(config.BrowserProfile)
	if err := errors.Join(config.BrowserProfile.Check(name), cfg.Dir.Prepare()); err != nil {
		return nil, err
	}
	p := &profile{}
	err := p.makeScratch(cfg.Dir.Join("browser", "running"))
	switch p.folder = filepath.Join(p.scratch, "profile"); {
	case err != nil:
	case filepath.IsAbs(name):
		p.folder, p.foreign = name, true
	case name != "none" && cfg.Get(config.BrowserAttach) == "":
		err = p.claim(cfg.Dir.Join("browser", "profiles", name))
	}
	if err == nil && !p.foreign {
		err = p.seed()
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// makeScratch also removes the folders of browsers that were killed.
func (p *profile) makeScratch(parent string) error {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	return store.WithLock(parent, func() error {
		entries, _ := os.ReadDir(parent) // tidying can wait for another time
		for _, entry := range entries {
			if old := filepath.Join(parent, entry.Name()); !store.Locked(filepath.Join(old, "lock")) {
				os.RemoveAll(old)
			}
		}
		p.scratch = filepath.Join(parent, rand.Text())
		return p.lock(p.scratch)
	})
}

func (p *profile) lock(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	lock, err := store.Lock(filepath.Join(folder, "lock"))
	if err == nil {
		p.locks = append(p.locks, lock)
	}
	return err
}

// claim takes a named profile, or if it is in use, copies the parts that hold logins.
func (p *profile) claim(home string) error {
	p.jar = &jar{path: filepath.Join(home, "cookies.json")}
	original := &profile{folder: filepath.Join(home, "data")}
	err := p.lock(home)
	if err == nil && !original.inUse() {
		p.folder = original.folder
		// Nobody holds it, but Chromium would believe one that was made under another host name.
		os.Remove(filepath.Join(p.folder, "SingletonLock"))
		p.claimed = true
		p.removeTrails() // of a browser that was killed
		return nil
	} else if err != nil && !errors.Is(err, store.ErrLocked) {
		return err
	}
	p.copied = true
	for _, part := range []string{"Default/Local Storage", "Default/IndexedDB"} {
		// A part may be missing, or change meanwhile. Chromium starts afresh with one that it cannot read.
		_ = os.CopyFS(filepath.Join(p.folder, part), os.DirFS(filepath.Join(original.folder, part)))
	}
	return nil
}

func (p *profile) seed() error {
	path := filepath.Join(p.folder, "Default", "Preferences")
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(preferences), store.FileMode))
}

// inUse reports whether a browser on this machine has the folder open. Its lock is a link to HOST-PID.
func (p *profile) inUse() bool {
	owner, _ := os.Readlink(filepath.Join(p.folder, "SingletonLock"))
	host, _ := os.Hostname()
	pid, err := strconv.Atoi(strings.TrimPrefix(owner, host+"-"))
	return err == nil && pid > 0 && unix.Kill(pid, 0) == nil
}

func (p *profile) flags() []string {
	flags := []string{"--user-data-dir=" + p.folder}
	if !p.foreign { // a keyring would ask for its password, where nobody can answer
		flags = append(flags, "--password-store=basic", "--use-mock-keychain")
		flags = append(flags, "--disk-cache-dir="+filepath.Join(p.scratch, "cache"), "--enable-aggressive-domstorage-flushing")
	}
	return flags
}

func (p *profile) removeTrails() {
	for _, pattern := range trails {
		names, _ := fs.Glob(os.DirFS(p.folder), pattern) // the patterns are well formed
		for _, name := range names {
			os.RemoveAll(filepath.Join(p.folder, name))
		}
	}
}

func (p *profile) close() {
	if p.claimed {
		p.removeTrails()
	}
	os.RemoveAll(p.scratch)
	for _, lock := range p.locks {
		store.Unlock(lock)
	}
}
