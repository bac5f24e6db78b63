package sh

import (
	"io"
	"os"
	"strings"
)

const (
	spoolInMemory = 64 << 10
	maxSpool      = 64 << 20
)

// spool keeps a job's output so that the part left out of a result can be read later.
type spool struct {
	memory strings.Builder
	file   *os.File
	size   int64
	full   bool
}

func (s *spool) write(text string) {
	if s.full = s.full || s.size+int64(len(text)) > maxSpool; s.full {
		return
	}
	if s.file == nil && s.memory.Len()+len(text) <= spoolInMemory {
		s.memory.WriteString(text)
		s.size += int64(len(text))
		return
	}
	var err error
	if s.file == nil {
		s.file, err = namelessFile()
	}
	n := 0
	if err == nil {
		n, err = s.file.WriteString(text)
	}
	s.size, s.full = s.size+int64(n), err != nil
}

func (s *spool) read(offset int64, size int) string {
	inMemory := s.memory.String()
	reader := io.Reader(strings.NewReader(inMemory[min(offset, int64(len(inMemory))):]))
	if s.file != nil {
		reader = io.MultiReader(reader, io.NewSectionReader(s.file, max(0, offset-int64(len(inMemory))), maxSpool))
	}
	data, _ := io.ReadAll(io.LimitReader(reader, int64(size))) // a short page says where it ended
	return string(data)
}

func (s *spool) close() {
	s.file.Close()
	*s = spool{full: true}
}
