package connect

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"tabmux/internal/hub"
	"tabmux/internal/page"
	"tabmux/internal/state"
)

// collect stores the downloads that have come with a reply, and has that name them where they now are.
func (c *Client) collect(ctx context.Context, from io.Reader, in *reply, dir string) {
	// Overlapping calls, of any process, may each bring the same file.
	records := c.dir.Path("received", c.Key())
	lock := flock.New(records + ".lock")
	defer lock.Close()
	failure := os.MkdirAll(records, 0o700)
	if failure == nil {
		_, failure = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	receipt := call{Kept: map[string]string{}}
	for _, f := range in.Files {
		var path string
		if failure == nil {
			path, failure = keep(from, f, dir, records)
		}
		in.Result.Notes = slices.DeleteFunc(in.Result.Notes, func(note string) bool { return strings.Contains(note, f.Path+" (") })
		if failure != nil {
			in.Result.Notes = append(in.Result.Notes, fmt.Sprintf("%s is downloaded, but has not reached this machine (%v); the next call tries again", page.Plain(f.Name, 255), failure))
			continue
		}
		in.Result.Notes = append(in.Result.Notes, fmt.Sprintf("downloaded %s (%d bytes)", path, f.Size))
		in.Result.Output = strings.ReplaceAll(in.Result.Output, f.Path+" ", path+" ")
		receipt.Kept[f.Path] = path
	}
	message, size, _ := pack(receipt, nil)
	if body, err := c.do(ctx, http.MethodPut, message, size); err == nil {
		_ = body.Close()
	}
	old, _ := os.ReadDir(records)
	for _, record := range old {
		if info, _ := record.Info(); info != nil && time.Since(info.ModTime()) > 7*24*time.Hour {
			_ = os.Remove(filepath.Join(records, record.Name()))
		}
	}
}

// keep puts the next file of a reply in dir once it is whole, unless it has come before.
func keep(from io.Reader, f file, dir, records string) (string, error) {
	record := filepath.Join(records, fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, f.Path, f.Size, f.Modified.UnixNano()))))
	if path, err := os.ReadFile(record); err == nil {
		_, _ = io.CopyN(io.Discard, from, f.Size) // the next file finds out if that fails
		return string(path), nil
	}
	part := filepath.Join(records, "part")
	if err := store(from, f, part); err != nil {
		return "", err
	}
	path, err := hub.NewFile(dir, hub.FileName(f.Name))
	if err == nil {
		err = os.Rename(part, path)
	}
	if err != nil {
		_ = os.Remove(path)
		return "", err
	}
	return path, state.WriteFile(record, []byte(path))
}
