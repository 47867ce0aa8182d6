package page

import (
	"context"
	"errors"
	"io"
	"mime"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

const filePart = 2 << 20

// sendFiles builds the files in the page from their bytes, and gives them to the input. Its events are then not
// trusted ones.
func (c *chooser) sendFiles(ctx context.Context, paths []string) error {
	const group = "tabmux-files"
	defer cdp.Start(c.session, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: group})
	input, err := cdp.Do(ctx, c.session, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: c.node, ObjectGroup: group})
	if err != nil {
		return err
	}
	on := input.Object.ObjectID
	call := func(function string, values ...any) (runtime.RemoteObjectID, error) {
		params := runtime.CallFunctionOnParams{ObjectID: on, FunctionDeclaration: function, ObjectGroup: group}
		for _, value := range values {
			data, _ := cdp.Encode(value)
			params.Arguments = append(params.Arguments, &runtime.CallArgument{Value: data})
		}
		r, err := cdp.Do(ctx, c.session, runtime.CallFunctionOn, params)
		if err != nil || r.ExceptionDetails != nil {
			return "", scriptError(r.ExceptionDetails, err)
		}
		return r.Result.ObjectID, nil
	}
	if on, err = call(`function(){return {input: this, parts: [], transfer: new DataTransfer()}}`); err != nil {
		return err
	}
	part := make([]byte, filePart)
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return fault.New(fault.BadRequest, "%v; give a file that can be read", err)
		}
		info, err := file.Stat()
		for n := filePart; err == nil && n == filePart; {
			if n, err = io.ReadFull(file, part); n > 0 {
				_, err = call(`function(data){this.parts.push(new Blob([Uint8Array.fromBase64(data)]))}`, part[:n])
			}
		}
		if _ = file.Close(); err == nil || errors.Is(err, io.EOF) {
			kind, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(path)), ";")
			_, err = call(`function({name, ...about}){this.transfer.items.add(new File(this.parts.splice(0), name, about))}`,
				args{"name": filepath.Base(path), "type": kind, "lastModified": info.ModTime().UnixMilli()})
		}
		if err != nil {
			return err
		}
	}
	_, err = call(`function(){
		this.input.files = this.transfer.files;
		for (const type of ["input", "change"]) this.input.dispatchEvent(new Event(type, {bubbles: true, composed: type == "input"}));
	}`)
	return err
}
