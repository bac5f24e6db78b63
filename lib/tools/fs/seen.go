package fs

import (
	"os"
	"path/filepath"
	"sync"

	"github.com/go-json-experiment/json"

	"agentd/lib/store"
	"agentd/lib/tool"
)

// sightings holds the sum of each file as the model last knew it. It is kept in the session's folder
// too, because people edit by hand just when a session has been idle long enough to lose its tools.
type sightings struct {
	mu   sync.Mutex
	sums map[string]string
	file string
}

type sighting struct {
	Path string `json:"path"`
	Sum  string `json:"sum"`
}

func (s *sightings) get(path string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.load()
	return s.sums[path]
}

func (s *sightings) load() {
	if s.sums != nil {
		return
	}
	s.sums = map[string]string{}
	if session := os.Getenv(tool.SessionVariable); session != "" {
		s.file = filepath.Join(session, "seen.jsonl")
		// A file that is not remembered can still be written, and its old bytes are kept.
		_ = (&store.Tail{Path: s.file}).Read(func(line store.Line) error {
			var seen sighting
			if json.Unmarshal(line.Data, &seen) == nil {
				s.sums[seen.Path] = seen.Sum
			}
			return nil
		})
	}
}

// set forgets a file if sum is empty.
func (s *sightings) set(path, sum string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.load(); s.sums[path] == sum {
		return
	}
	if s.sums[path] = sum; s.file != "" {
		_ = store.AppendJSON(s.file, sighting{path, sum}) // as in load
	}
}
