package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"agentd/lib/config"
	"agentd/lib/paths"
	"agentd/lib/tool"
)

// outsideState resolves a path, and refuses one in the state directory.
func (b *browser) outsideState(base, path string) (string, error) {
	if base == "" {
		base, _ = os.Getwd() // without one, a relative path is not found
	}
	path = paths.Join(base, path)
	if links := maxLinks; throughSystem(path, &links) {
		return "", fmt.Errorf("refused: %s leads through /proc or /dev, or through too many links", path)
	}
	path = paths.Resolve(path)
	if paths.Within(paths.Resolve(string(b.state)), path) {
		return "", fmt.Errorf("refused: %s is in the agent's own state directory", path)
	}
	return path, nil
}

const maxLinks = 40

// throughSystem reports whether resolving path enters /proc or /dev, where a name means another file to the browser than it does here.
func throughSystem(path string, links *int) bool {
	folder := "/"
	for name := range strings.SplitSeq(path, "/") {
		next := filepath.Join(folder, name)
		if paths.Within("/proc", next) || paths.Within("/dev", next) {
			return true
		}
		if target, err := os.Readlink(next); err == nil {
			if !filepath.IsAbs(target) {
				target = folder + "/" + target
			}
			if *links--; *links < 0 || throughSystem(target, links) {
				return true
			}
			next = paths.Resolve(next)
		}
		folder = next
	}
	return false
}

// guardFiles has every file: request checked from now on, since one local page can link to or frame another.
func (b *browser) guardFiles(ctx context.Context) error {
	if b.guarded {
		return nil
	}
	err := b.call(ctx, "Fetch.enable", params{"patterns": []params{{"urlPattern": "file://*"}}}, nil)
	b.guarded = err == nil
	return err
}

func (b *browser) onFileRequest(from session, e *details) {
	address, err := url.Parse(e.Request.URL)
	if err == nil {
		_, err = b.outsideState("/", address.Path)
	}
	if err != nil {
		from.post("Fetch.failRequest", params{"requestId": e.RequestID, "errorReason": "AccessDenied"})
	} else {
		from.post("Fetch.continueRequest", params{"requestId": e.RequestID})
	}
}

type uploadArgs struct {
	Ref  string `json:"ref,omitzero" jsonschema:"the file field, or the button that asks for a file"`
	Path string `json:"path"`
}

func (b *browser) upload(ctx context.Context, a *action, args uploadArgs) (tool.Result, error) {
	path, err := b.outsideState(a.Cwd, args.Path)
	if err != nil {
		return tool.Result{}, err
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return tool.Result{}, fmt.Errorf("%s is not a file", path)
	}
	field, err := b.findChooser(ctx, a, args.Ref)
	if err == nil {
		err = field.call(ctx, "DOM.setFileInputFiles", params{"backendNodeId": field.node, "files": []string{path}}, nil)
	}
	if err != nil {
		return tool.Result{}, err
	}
	b.update(func() { a.tab.chooser = nil })
	return tool.Result{Text: fmt.Sprintf("Gave the page %s (%s).", info.Name(), humanize.Bytes(uint64(info.Size())))}, nil
}

func (b *browser) findChooser(ctx context.Context, a *action, ref string) (*chooser, error) {
	if ref != "" {
		e, err := b.find(a, ref)
		if err != nil {
			return nil, err
		}
		if n, err := e.inspect(ctx, "fileField", e.ref); err != nil || n.BackendNodeID != 0 {
			return &chooser{e.session, n.BackendNodeID}, err
		}
		b.update(func() { a.uploading, a.tab.chooser = true, nil })
		if _, err := b.click(ctx, a, clickArgs{place: place{Ref: ref}}); err != nil {
			return nil, err
		}
	}
	var asked *chooser
	if !b.await(ctx, time.Second, func() bool { asked = a.tab.chooser; return asked != nil }) {
		return nil, errors.New("the page has not asked for a file; give the ref of a file field, or of the button that opens one")
	}
	return asked, nil
}

type download struct {
	name, state string
	began       time.Time
	// path is where an attached browser has put it.
	path string
}

func (b *browser) onDownload(name string, e *details) {
	ours := !b.attached
	for _, t := range b.tabs {
		ours = ours || t.target == e.FrameID || t.documents[e.FrameID] != nil
	}
	if name == "downloadWillBegin" && ours {
		b.downloads[e.GUID] = &download{name: safeName(e.SuggestedFilename), state: "inProgress", began: time.Now()}
		for _, t := range b.tabs {
			delete(t.loads, e.FrameID)
			if t.target == e.FrameID && t.opener != nil && (t.url == "" || t.url == "about:blank") {
				b.post("Target.closeTarget", params{"targetId": t.target}) // it was opened for nothing else
			}
		}
	} else if d := b.downloads[e.GUID]; d != nil {
		d.state, d.path = e.State, e.FilePath
	}
}

// downloading needs the lock.
func (b *browser) downloading(since time.Time) bool {
	for _, d := range b.downloads {
		if d.state == "inProgress" && d.began.After(since) {
			return true
		}
	}
	return false
}

// collectDownloads moves finished downloads into place, and tells of all.
func (b *browser) collectDownloads(a *action) (notes []string) {
	all := map[string]download{}
	b.update(func() {
		for id, d := range b.downloads {
			if all[id] = *d; d.state != "inProgress" {
				delete(b.downloads, id)
			}
		}
	})
	for id, d := range all {
		switch {
		case d.state == "inProgress":
			notes = append(notes, fmt.Sprintf("%s is still downloading; a later call will say where it is.", d.name))
		case d.state != "completed":
			notes = append(notes, fmt.Sprintf("The download of %s failed.", d.name))
		case b.attached:
			notes = append(notes, fmt.Sprintf("Downloaded %s.", cmp.Or(d.path, d.name+" to the browser's own folder")))
		default:
			notes = append(notes, b.keepDownload(a, id, d.name))
		}
	}
	return notes
}

func (b *browser) keepDownload(a *action, id, name string) string {
	folder, err := b.outsideState(a.Cwd, a.cfg.Get(config.BrowserDownloads))
	if err == nil {
		err = os.MkdirAll(folder, 0o777)
	}
	var path string
	var size int64
	if err == nil {
		path, size, err = moveNew(b.downloadOf(id), folder, name)
	}
	if err != nil {
		return fmt.Sprintf("%s was downloaded but could not be kept: %v. The setting browser_downloads names the folder.", name, err)
	}
	return fmt.Sprintf("Downloaded %s (%s).", path, humanize.Bytes(uint64(size)))
}

// moveNew moves a file into a folder under a name that nothing there has.
func moveNew(from, folder, name string) (path string, size int64, err error) {
	source, err := os.Open(from)
	if err != nil {
		return "", 0, err
	}
	defer source.Close()
	stem, extension, _ := strings.Cut(name, ".")
	for n := 2; ; n++ {
		path = filepath.Join(folder, name)
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			name = strings.TrimSuffix(fmt.Sprintf("%s-%d.%s", stem, n, extension), ".")
			continue
		} else if err != nil {
			return "", 0, err
		}
		size, err = io.Copy(file, source)
		if err = errors.Join(err, file.Close()); err != nil {
			return "", 0, errors.Join(err, os.Remove(path))
		}
		return path, size, os.Remove(from)
	}
}

// safeName makes a name that is neither a path, nor hidden, nor an option.
func safeName(name string) string {
	name = strings.Map(func(c rune) rune {
		if c == '/' || c == '\\' || !unicode.IsPrint(c) {
			return '_'
		}
		return c
	}, name)
	return cmp.Or(strings.TrimLeft(strings.ToValidUTF8(name[max(0, len(name)-200):], ""), ".-_ "), "download")
}
