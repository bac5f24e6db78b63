package config

import (
	"fmt"
	"path/filepath"
)

// The settings of the browser tools.
var (
	Browser          = define("browser", "", "the Chromium or Chrome to run (default: the first on PATH)", nil)
	BrowserFlags     = define("browser_flags", "", "further flags for the browser, quoted as in a shell", nil)
	BrowserProfile   = define("browser_profile", "default", "the profile that keeps logins: a name, the path of one of your own, or none", checkProfile)
	BrowserAttach    = define("browser_attach", "", "use a running Chrome: auto, its data folder, or its debugging address", nil)
	BrowserDownloads = define("browser_downloads", "downloads", "where downloads go, from the session's directory", nil)
)

func checkProfile(value string) error {
	if !ValidGroup(value) && !filepath.IsAbs(value) {
		return fmt.Errorf("must be a name of letters, digits, _ and -, or an absolute path, not %q", value)
	}
	return nil
}
