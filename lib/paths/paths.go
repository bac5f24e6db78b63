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

// resolve goes a name at a time, because ".." after a link means the parent of its target.
func resolve(path string, links *int) string {
	resolved := "/"
	for name := range strings.SplitSeq(path, "/") {
		folder := resolved
		resolved = filepath.Join(folder, name)
		if target, err := os.Readlink(resolved); err == nil && *links > 0 {
			if *links--; !filepath.IsAbs(target) {
				target = folder + "/" + target
			}
			resolved = resolve(target, links)
		}
	}
	return resolved
}

// Join makes path absolute against base, and expands a leading ~. It leaves any ".." for Resolve.
func Join(base, path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	if filepath.IsAbs(path) {
		return path
	}
	return base + "/" + path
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
