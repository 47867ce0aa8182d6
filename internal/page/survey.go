package page

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

const (
	frameLimit    = time.Second // one hung advert must not hold up its page
	maxFrameDepth = 10
)

// info is a document's answer to a survey.
type info struct {
	SincePerson float64  `json:"sincePerson"` // in milliseconds
	Sizeless    bool     `json:"sizeless"`
	Born        float64  `json:"born"` // tells one document of a frame from the next
	Names       []string `json:"secretNames"`
	URL         string   `json:"url"`
	Title       string   `json:"title"`
	Type        string   `json:"type"`
	Loading     bool     `json:"loading"`
	Secrets     []string `json:"secrets"` // their values, in each spelling
	Secret      string   `json:"secret"`
	Frames      []int    `json:"frames"`
	Framed      bool     `json:"framed"` // it has any, hidden or not
	Suspects    int      `json:"suspects"`
	Grown       bool     `json:"grown"`
}

// survey finds the tab's documents and passes the gate. Everything that reads or acts starts here.
func (t *Tab) survey(ctx context.Context) (main *document, err error) {
	// A document can go at any moment, but a page that redirects for ever must not hold us.
	for range 5 {
		if err := t.awaitCommit(ctx, max(time.Second, commitLimit-time.Since(locked(t, func() time.Time { return t.load.started })))); err != nil {
			return nil, err
		}
		step, stop := t.until(ctx, t.navigating)
		if main, err = t.document(step, t.mainFrame(), nil); err == nil {
			err = main.survey(step)
		}
		// A tab that was discarded, or restored and never shown, has no size until the person turns to it.
		if err == nil && main.info.Sizeless {
			if _, err = giveSize(t.session()).Wait(step); err == nil {
				err = main.survey(step)
			}
		}
		stop()
		if !errors.Is(err, errGone) && !errors.Is(err, errOvertaken) {
			break
		}
	}
	if errors.Is(err, errGone) || errors.Is(err, errOvertaken) {
		return nil, fault.New(fault.Timeout, "the page in %s keeps navigating; try again, or navigate elsewhere", t.ID)
	}
	if err != nil {
		return nil, err
	}
	whole := main.info
	var frames []string
	for _, d := range main.tree()[1:] {
		whole.Secret, frames = cmp.Or(whole.Secret, d.info.Secret), append(frames, d.info.URL)
	}
	t.update(func() {
		t.load.surveyed, t.load.address = whole, whole.URL
		for _, d := range main.tree() {
			if at := time.Now().Add(-time.Duration(d.info.SincePerson) * time.Millisecond); at.After(t.person.Add(time.Second)) {
				t.person = at // it was not attached then
			}
			t.secrets = secrets{remember(t.secrets.values, d.info.Secrets...), remember(t.secrets.names, d.info.Names...)}
		}
	})
	if t.trace != nil && t.trace.Frame == 0 {
		t.trace.Document = main.id
	}
	if !t.guarded() {
		return main, nil
	}
	if err := t.Gate(Showing{whole.URL, frames, whole.Secret}); err != nil || !locked(t, func() bool { return t.activity.acting }) {
		return main, err
	}
	if waited, err := t.giveWay(ctx); err != nil || !waited {
		return main, err
	}
	return t.survey(ctx) // they may have changed anything
}

// Admit passes the gate, for what reads the tab's logs or talks to it directly. A page that cannot answer is
// judged as it was last seen.
func (t *Tab) Admit(ctx context.Context) error {
	t.mu.Lock()
	last, silent := t.load.surveyed, t.navigating() || t.dialog != nil
	t.mu.Unlock()
	if silent && !t.guarded() {
		return nil
	}
	if silent && last.URL != "" {
		return t.Gate(Showing{URL: last.URL, Secret: last.Secret})
	}
	return t.reading(ctx, Target{}, func(context.Context, *document) error { return nil })
}

func (d *document) survey(ctx context.Context) error {
	for found := true; found; {
		d.info = info{}
		err := d.call(ctx, "survey", args{"owner": !d.tab.guarded(), "hiddenFrames": d.tab.hiddenFrames}, &d.info)
		if found = false; err == nil && d.info.Suspects > 0 {
			found, err = d.findClosedRoots(ctx)
		}
		if err != nil {
			return err
		}
	}
	d.children = map[int]*document{}
	if len(d.info.Frames) == 0 || len(d.chain()) > maxFrameDepth {
		return nil
	}
	if unknown := slices.DeleteFunc(slices.Clone(d.info.Frames), func(id int) bool { return d.frameIDs[id] != "" }); len(unknown) > 0 {
		nodes, err := d.nodes(ctx, "elements", unknown...)
		if err != nil {
			return err
		}
		for i, n := range nodes {
			d.frameIDs[unknown[i]] = n.Value.Frame
		}
	}
	children := make([]*document, len(d.info.Frames))
	var all sync.WaitGroup
	for i, owner := range d.info.Frames {
		all.Go(func() { children[i] = d.surveyFrame(ctx, owner) })
	}
	all.Wait()
	for i, child := range children {
		if child == nil {
			delete(d.frameIDs, d.info.Frames[i]) // an element that was moved has a new frame
		}
		d.children[d.info.Frames[i]] = child
	}
	return context.Cause(ctx)
}

// surveyFrame returns nil for a frame that does not answer. Nothing in such a frame is read or acted on.
func (d *document) surveyFrame(ctx context.Context, owner int) *document {
	// The deeper frames give up first, so that they do not take their parents with them.
	limit := frameLimit + time.Duration(len(d.info.Frames))*50*time.Millisecond
	if deadline, ok := ctx.Deadline(); ok && d.parent != nil {
		limit = time.Until(deadline) * 9 / 10
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for range 2 {
		child, err := d.tab.document(ctx, d.frameIDs[owner], d)
		if err == nil {
			child.owner = owner
			err = child.survey(ctx)
		}
		if err == nil {
			return child
		}
		if !errors.Is(err, errGone) {
			break
		}
	}
	return nil
}

// findClosedRoots hands the page script the closed shadow roots of the elements that it suspects.
func (d *document) findClosedRoots(ctx context.Context) (found bool, err error) {
	nodes, err := d.nodes(ctx, "suspects")
	if err != nil {
		return false, err
	}
	var closed []proto.BackendNodeID
	for _, n := range nodes {
		if root := n.Value.Root; root != nil && root.Value.Mode == "closed" {
			closed = append(closed, root.Value.Backend)
		}
	}
	if len(closed) == 0 {
		return false, nil
	}
	defer d.release()
	roots := slices.DeleteFunc(d.resolve(ctx, closed), func(id runtime.RemoteObjectID) bool { return id == "" })
	return true, d.start("adopt", nil, roots...).into(ctx, nil)
}

// resolve gets the page script handles to nodes. A node that it cannot have gives "".
func (d *document) resolve(ctx context.Context, nodes []proto.BackendNodeID) []runtime.RemoteObjectID {
	return d.resolveIn(ctx, d.context, nodes)
}

func (d *document) resolveIn(ctx context.Context, world runtime.ExecutionContextID, nodes []proto.BackendNodeID) []runtime.RemoteObjectID {
	pending := make([]cdp.Pending[dom.ResolveNodeResult], len(nodes))
	for i, id := range nodes {
		pending[i] = cdp.Start(d.session, dom.ResolveNode, dom.ResolveNodeParams{
			BackendNodeID: id, ExecutionContextID: world, ObjectGroup: scratch + string(d.frame),
		})
	}
	ctx, cancel := d.tab.patience(ctx)
	defer cancel()
	handles := make([]runtime.RemoteObjectID, len(nodes))
	for i, p := range pending {
		if r, err := p.Wait(ctx); err == nil {
			handles[i] = r.Object.ObjectID
		}
	}
	return handles
}
