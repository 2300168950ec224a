// Package watch says when files have changed, and have come to rest.
//
// Editors rename, deployments swap links and folders come and go, so an event
// is taken only as a hint to look: what counts is the content that the paths lead to.
package watch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// rest is how long the content must stay the same.
const rest = 200 * time.Millisecond

// Files is what to watch.
type Files struct {
	// Paths are files and folders. They need not exist.
	Paths []string
	// Extensions picks the files that count below a folder. Hidden entries never do.
	Extensions []string
}

// Run calls changed once when the watch is in place, and then after each
// change, until ctx ends or the system refuses a watch.
func (f Files) Run(ctx context.Context, changed func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	var reported, previous digest
	look := time.After(0)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Events:
		case <-watcher.Errors: //nolint:errcheck // Events were lost, which is one more reason to look.
		case <-look:
			found := f.survey()
			if err := follow(watcher, found.folders); err != nil {
				return err
			}
			// The second look also finds what came before a new folder's watch did.
			if current := found.digest(); current != previous {
				previous, look = current, time.After(rest)
				continue
			}
			if look = nil; previous.content != reported.content {
				reported = previous
				changed()
			}
			continue
		}
		if look == nil {
			look = time.After(rest)
		}
	}
}

// follow makes the watcher watch these folders and no others.
func follow(watcher *fsnotify.Watcher, folders map[string]bool) error {
	for _, folder := range watcher.WatchList() {
		if !folders[folder] {
			_ = watcher.Remove(folder) // it fails if the folder has taken its watch with it
		}
	}
	for folder := range folders {
		if err := watcher.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("watching %s: %w", folder, err)
		}
	}
	return nil
}

// survey is one look at the files.
type survey struct {
	extensions []string
	// contents has the hash of each file, or why it cannot be read.
	contents map[string]string
	// folders are those in which a change could alter the next survey.
	folders map[string]bool
	entered map[string]bool
}

type digest struct{ content, folders [sha256.Size]byte }

func (s survey) digest() digest {
	return digest{
		content: sha256.Sum256(fmt.Append(nil, s.contents)), // fmt sorts a map
		folders: sha256.Sum256(fmt.Append(nil, slices.Sorted(maps.Keys(s.folders)))),
	}
}

func (f Files) survey() survey {
	s := survey{extensions: f.Extensions, contents: map[string]string{}, folders: map[string]bool{}, entered: map[string]bool{}}
	for _, path := range f.Paths {
		s.visit(path, true)
	}
	return s
}

func (s survey) visit(path string, named bool) {
	info, err := os.Stat(path)
	isFolder := err == nil && info.IsDir()
	if !named && !isFolder && !slices.Contains(s.extensions, filepath.Ext(path)) {
		return
	}
	target := s.resolve(path)
	switch {
	case err != nil:
		s.contents[path] = err.Error()
	case info.Mode().IsRegular():
		content, err := os.ReadFile(path)
		s.contents[path] = fmt.Sprint(sha256.Sum256(content), err)
	case isFolder && !s.entered[target]:
		s.entered[target], s.folders[target] = true, true
		entries, err := os.ReadDir(path)
		s.contents[path] = fmt.Sprint(err)
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") {
				s.visit(filepath.Join(path, entry.Name()), false)
			}
		}
	}
}

// maxLinks ends a loop of links.
const maxLinks = 40

// resolve follows a path as the system does, and notes the folder of each link
// on the way and that of its end, or the last folder that exists.
func (s survey) resolve(path string) string {
	path, _ = filepath.Abs(path)
	at, ahead := split(path)
	for links := 0; len(ahead) > 0 && links < maxLinks; {
		next := filepath.Join(at, ahead[0])
		ahead = ahead[1:]
		if _, err := os.Lstat(next); err != nil {
			s.folders[at] = true
			return next
		}
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		s.folders[at] = true
		links++
		root, parts := split(target)
		if ahead = append(parts, ahead...); filepath.IsAbs(target) {
			at = root
		}
	}
	s.folders[filepath.Dir(at)] = true
	return at
}

func split(path string) (root string, parts []string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), strings.Split(path[len(volume):], string(filepath.Separator))
}
