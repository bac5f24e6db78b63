package store

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const uploadsPrefix = "agent-upload-"

// Uploads returns a folder for files that a person sends to the session. It is outside the state
// directory, where tools can reach it, and a link ties it to the session so that it is removed too.
func (s Session) Uploads() (string, error) {
	if folder := s.linkedUploads(); folder != "" {
		return folder, nil
	}
	folder, err := os.MkdirTemp("", uploadsPrefix)
	if err != nil {
		return "", err
	}
	link := filepath.Join(s.Folder, "uploads")
	os.Remove(link) // its folder has been cleared away
	return folder, os.Symlink(folder, link)
}

// linkedUploads distrusts the link: a copied session can name anything, and anyone can make a folder there.
func (s Session) linkedUploads() string {
	folder, _ := os.Readlink(filepath.Join(s.Folder, "uploads"))
	info, err := os.Lstat(folder)
	if err != nil || !info.IsDir() || !strings.HasPrefix(filepath.Base(folder), uploadsPrefix) || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return ""
	}
	return folder
}
