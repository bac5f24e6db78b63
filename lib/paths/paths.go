// Package paths answers questions about where a path leads.
package paths

import (
	"os"
	"path/filepath"
	"strings"
)

const maxLinks = 40

// Resolve follows the links in an absolute path, including those that lead to a file yet to be made.
func Resolve(path string) string {
	links := maxLinks
	return resolve(path, &links)
}

func resolve(path string, links *int) string {
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	path = filepath.Join(resolve(parent, links), filepath.Base(path))
	target, err := os.Readlink(path)
	if err != nil || *links == 0 {
		return path
	}
	*links--
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(path), target)
	}
	return resolve(target, links)
}

// Within reports whether a clean, absolute path is folder or lies under it.
func Within(folder, path string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

// Short writes path as a person in the folder base would: relative under it, with ~ under home.
func Short(base, path string) string {
	if base != "" && base != "/" && Within(base, path) {
		relative, _ := filepath.Rel(base, path) // cannot fail under base
		return relative
	}
	if home, err := os.UserHomeDir(); err == nil && home != "/" && Within(home, path) {
		return "~" + path[len(strings.TrimSuffix(home, "/")):]
	}
	return path
}
