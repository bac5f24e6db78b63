package store

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// watches shares one fsnotify watcher, because Linux allows a user only 128 of them.
var watches struct {
	sync.Mutex
	notifier *fsnotify.Watcher
	started  bool
	paths    map[string]map[chan struct{}]bool
	folders  map[string]int
}

// Watch returns a channel that is signalled when any of paths may have changed, and about once a
// second regardless, which covers dropped notifications and file systems that send none.
func Watch(paths ...string) (changed <-chan struct{}, stop func()) {
	watches.Lock()
	defer watches.Unlock()
	if !watches.started {
		startWatching()
	}
	signal := make(chan struct{}, 1)
	for _, path := range paths {
		if watches.paths[path] == nil {
			watches.paths[path] = map[chan struct{}]bool{}
		}
		watches.paths[path][signal] = true
		// The folder is watched, since the file may not exist yet or may be replaced by an editor.
		folder := filepath.Dir(path)
		if watches.folders[folder]++; watches.notifier != nil {
			_ = watches.notifier.Add(folder) // on failure the tick still signals
		}
	}
	return signal, sync.OnceFunc(func() { unwatch(paths, signal) })
}

func unwatch(paths []string, signal chan struct{}) {
	watches.Lock()
	defer watches.Unlock()
	for _, path := range paths {
		if delete(watches.paths[path], signal); len(watches.paths[path]) == 0 {
			delete(watches.paths, path)
		}
		folder := filepath.Dir(path)
		if watches.folders[folder]--; watches.folders[folder] == 0 {
			delete(watches.folders, folder)
			if watches.notifier != nil {
				_ = watches.notifier.Remove(folder) // fails if the folder is already gone
			}
		}
	}
}

func startWatching() {
	watches.started = true
	watches.paths, watches.folders = map[string]map[chan struct{}]bool{}, map[string]int{}
	tick := 50 * time.Millisecond
	if notifier, err := fsnotify.NewWatcher(); err == nil {
		watches.notifier, tick = notifier, time.Second
		go func() {
			for change := range notifier.Events {
				watches.Lock()
				signalAll(watches.paths[change.Name])
				watches.Unlock()
			}
		}()
		go func() {
			for range notifier.Errors {
				signalEveryone()
			}
		}()
	}
	go func() {
		for range time.Tick(tick) {
			signalEveryone()
		}
	}()
}

func signalEveryone() {
	watches.Lock()
	defer watches.Unlock()
	for _, signals := range watches.paths {
		signalAll(signals)
	}
}

func signalAll(signals map[chan struct{}]bool) {
	for signal := range signals {
		Signal(signal)
	}
}

// Signal wakes the reader of a channel that has room for one wake-up, without waiting for it.
func Signal(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
