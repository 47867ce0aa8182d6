package connect

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/op"
)

// Door is the end beside the browser, for one token.
type Door struct {
	Hub    *hub.Hub
	Caller op.Caller
	Run    func(context.Context, *op.Call, op.Request) op.Result
}

func (d Door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		_ = json.MarshalWrite(w, Rights{d.Caller.Allow, d.Caller.Tools})
		return
	}
	var out reply
	defer closeAll(&out.Files)
	session, err := d.Hub.Join(d.Caller.Guest)
	if err == nil {
		defer session.Leave()
		err = d.serve(r, session, &out)
	}
	if err != nil {
		out.Result.Error = fault.From(err)
	}
	body, _, _ := pack(out, out.Files)
	_, _ = io.Copy(w, body)
}

func (d Door) serve(r *http.Request, session *hub.Session, out *reply) error {
	var in call
	rest, err := unpack(r.Body, maxLine, &in)
	if err != nil {
		return fault.New(fault.BadRequest, "the call cannot be read (%s), and did nothing", fault.From(err).Message)
	}
	if r.Method == http.MethodPut {
		session.Delivered(in.Kept)
		return nil
	}
	c := &op.Call{Caller: d.Caller, Session: session, Dir: d.Hub.Dir, Sent: map[string]string{}}
	if err := checkSize(in.Files); err != nil {
		return err
	}
	for _, f := range in.Files {
		if !filepath.IsLocal(f.Name) || filepath.Base(f.Name) != f.Name {
			f.Name = hub.FileName(f.Name)
		}
		// A folder for each keeps its name.
		c.Sent[f.Path] = filepath.Join(session.Uploads(), rand.Text(), f.Name)
		if err := store(rest, f, c.Sent[f.Path]); err != nil {
			return fault.New(fault.BadRequest, "%q did not reach the browser's machine whole (%v), and this call did nothing", f.Path, err)
		}
	}
	out.Result = d.Run(r.Context(), c, in.Request)
	for _, path := range session.Undelivered() {
		if f, err := open(path); err == nil {
			out.Files = append(out.Files, f)
		}
	}
	return nil
}

func checkSize(files []file) error {
	var size uint64
	for _, f := range files {
		size += min(uint64(f.Size), maxUpload+1)
	}
	if size > maxUpload || len(files) > 5000 {
		return fault.New(fault.TooLarge, "one call sends at most 1 GB in 5,000 files to another machine; send less at a time")
	}
	return nil
}
