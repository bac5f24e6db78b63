package page

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"runtime/debug"
	"sync"

	"agentd/share"
)

// Version changes with the build and with any template, script or style, so that a page can tell that it is out of date.
var Version = sync.OnceValue(func() string {
	sum := sha256.New()
	if build, ok := debug.ReadBuildInfo(); ok {
		fmt.Fprint(sum, build.Main.Version)
	}
	sum.Write(Palette())
	_ = fs.WalkDir(share.Web, ".", func(path string, _ fs.DirEntry, _ error) error { // it is built in
		data, _ := fs.ReadFile(share.Web, path) // a folder has none
		fmt.Fprintf(sum, "%s %d %s", path, len(data), data)
		return nil
	})
	return hex.EncodeToString(sum.Sum(nil)[:8])
})
