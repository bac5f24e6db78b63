package sh

import "os"

// spare is the next command's shell, started ahead of time.
type spare struct {
	bash  string
	place place
	ready chan *shell
}

// prepare starts a shell in the background, unless the right one is already under way.
func (s *spare) prepare(at place) {
	if s.ready != nil && s.place == at {
		return
	}
	s.drop()
	s.ready, s.place = make(chan *shell, 1), at
	go func(ready chan<- *shell) {
		started, _ := startShell(s.bash, at) // take tries again, and reports why
		ready <- started
	}(s.ready)
}

func (s *spare) drop() {
	if s.ready != nil {
		if unused := <-s.ready; unused != nil {
			unused.release()
		}
		s.ready = nil
	}
}

// take returns a shell that is ready for a command.
func (s *spare) take(at place) (*shell, error) {
	if s.ready == nil || s.place != at {
		s.drop()
		return startShell(s.bash, at)
	}
	waiting := <-s.ready
	s.ready = nil
	if waiting != nil {
		// The last command may have killed it, or removed its directory and made another of that name.
		if folder, err := os.Stat(at.cwd); err == nil && os.SameFile(folder, waiting.folder) && !closed(waiting.exited) {
			return waiting, nil
		}
		waiting.release()
	}
	return startShell(s.bash, at)
}
