// Package connect runs operations through a daemon on another machine: both ends of that link, and the fallback.
package connect

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/op"
)

// Path follows the URL of a session's token. Its number goes up when two releases could misread each other.
//
// GET gives the token's rights. POST takes a call and gives a reply, each as one line of JSON followed by the bytes
// of its files. PUT takes a receipt for downloads, which are sent with every reply until then.
const Path = "/link/1"

const (
	maxLine   = 32 << 20
	maxUpload = 1 << 30 // in one call
)

// Rights are what the person has given a token.
type Rights struct {
	Allow guard.Capabilities `json:"allow"`
	Tools []string           `json:"tools"`
}

type call struct {
	op.Request
	Files []file            `json:"files,omitempty"`
	Kept  map[string]string `json:"kept,omitempty"` // of a receipt: where each download is now, by the sender's path
}

type reply struct {
	Result op.Result `json:"result"`
	Files  []file    `json:"files,omitempty"`
}

type file struct {
	Path     string    `json:"path"` // as the sender's texts have it
	Name     string    `json:"name,omitempty"`
	Size     int64     `json:"size,omitzero"`
	Modified time.Time `json:"modified,omitzero"`

	source *os.File
}

var anyText = jsontext.AllowInvalidUTF8(true)

// open makes a file ready to send.
func open(path string) (file, error) {
	source, err := os.Open(path)
	if err != nil {
		return file{}, err
	}
	info, err := source.Stat()
	if err != nil {
		return file{}, errors.Join(err, source.Close())
	}
	return file{Path: path, Name: info.Name(), Size: info.Size(), Modified: info.ModTime(), source: source}, nil
}

func closeAll(files *[]file) {
	for _, f := range *files {
		_ = f.source.Close()
	}
}

// pack returns a message with its files, and its length.
func pack(message any, files []file) (io.Reader, int64, error) {
	line, err := json.Marshal(message, anyText)
	parts, size := []io.Reader{bytes.NewReader(append(line, '\n'))}, int64(len(line)+1)
	for _, f := range files {
		parts, size = append(parts, io.LimitReader(f.source, f.Size)), size+f.Size
	}
	return io.MultiReader(parts...), size, err
}

// unpack reads a message, and returns what follows it.
func unpack(body io.Reader, limit int64, message any) (io.Reader, error) {
	bounded := &io.LimitedReader{R: body, N: limit}
	rest := bufio.NewReader(bounded)
	line, err := rest.ReadBytes('\n')
	if err != nil && bounded.N == 0 {
		return nil, fault.New(fault.TooLarge, "the message is over %d MB; send or ask for less at a time", limit>>20)
	}
	if err != nil {
		return nil, err
	}
	return io.MultiReader(io.LimitReader(rest, int64(rest.Buffered())), body), json.Unmarshal(line, message, anyText)
}

// store writes the next file of a message. A part of one is not kept.
func store(from io.Reader, f file, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(to, from, f.Size)
	if err = cmp.Or(err, to.Close(), os.Chtimes(path, time.Time{}, f.Modified)); err != nil {
		_ = os.Remove(path)
	}
	return err
}
