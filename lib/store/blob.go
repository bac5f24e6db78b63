package store

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
)

// MaxBlob is the largest blob that a session takes in.
const MaxBlob = 64 << 20

// Sum returns the SHA-256 of data in hex, which is the name of its blob.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Keep stores data in folder under its Sum, and returns that.
func Keep(folder string, data []byte) (string, error) {
	name := Sum(data)
	path := filepath.Join(folder, name)
	if _, err := os.Stat(path); err == nil {
		return name, nil
	}
	// Not MkdirAll: that would bring back a session that has been removed.
	if err := os.Mkdir(folder, FolderMode); err != nil && !os.IsExist(err) {
		return "", err
	}
	return name, WriteFile(path, data, nil)
}

// PutBlob stores data, which must already be free of secrets.
func (s Session) PutBlob(data []byte) (string, error) {
	return Keep(filepath.Join(s.Folder, "blobs"), data)
}

// RemoveBlobs deletes blobs. One that stays is only wasted space.
func (s Session) RemoveBlobs(names []string) {
	for _, name := range names {
		os.Remove(filepath.Join(s.Folder, "blobs", filepath.Base(name)))
	}
}

// HasBlob reports whether a blob is still stored.
func (s Session) HasBlob(name string) bool {
	_, err := os.Stat(filepath.Join(s.Folder, "blobs", filepath.Base(name)))
	return err == nil
}

// Blob reads a blob. The name may come from anywhere.
func (s Session) Blob(name string) ([]byte, error) {
	if raw, err := hex.DecodeString(name); err != nil || len(raw) != sha256.Size {
		return nil, fmt.Errorf("%q is not a blob's name", name)
	}
	return os.ReadFile(filepath.Join(s.Folder, "blobs", name))
}
