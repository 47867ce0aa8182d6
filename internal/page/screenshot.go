package page

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"slices"

	cdppage "github.com/chromedp/cdproto/page"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"

	"tabmux/internal/cdp"
)

// maxShot is the longest side of a screenshot. Models refuse larger images.
const maxShot = 8000

// Shot says what to take a picture of.
type Shot struct {
	Target           Target
	FullPage, Labels bool
	Format           string // png, unless it is given
	Quality          int
}

type viewport struct {
	box
	ScrollWidth  float64 `json:"scrollWidth"`
	ScrollHeight float64 `json:"scrollHeight"`
	Ratio        float64 `json:"ratio"`
}

// Screenshot returns a picture in CSS pixels, and words that say what it shows.
func (t *Tab) Screenshot(ctx context.Context, shot Shot) (picture []byte, caption string, err error) {
	err = t.reading(ctx, shot.Target, func(ctx context.Context, main *document) error {
		area, view, err := t.area(ctx, main, shot)
		if err != nil {
			return err
		}
		caption = ""
		if area.Width > maxShot || area.Height > maxShot {
			caption = fmt.Sprintf(", cut from %.0fx%.0f: scroll for the rest", area.Width, area.Height)
			area.Width, area.Height = min(area.Width, maxShot), min(area.Height, maxShot)
		}
		caption = fmt.Sprintf("screenshot of %s, %.0fx%.0f%s", t.ID, area.Width, area.Height, caption)
		if picture, err = t.capture(ctx, main, area, view, shot); err != nil || !shot.Labels {
			return err
		}
		picture, err = t.label(ctx, main, picture, area, shot.FullPage)
		return err
	})
	return picture, caption, err
}

// area returns the part to capture, relative to the viewport.
func (t *Tab) area(ctx context.Context, main *document, shot Shot) (area box, view viewport, err error) {
	if !shot.Target.IsZero() {
		d, which, err := t.locate(ctx, main, shot.Target)
		if err == nil {
			err = d.call(ctx, "reveal", args{"target": which}, &area)
		}
		if err != nil {
			return area, view, err
		}
		boxes, err := d.outermost(ctx, []box{area})
		if err != nil {
			return area, view, err
		}
		area = boxes[0]
		area.Width, area.Height = max(1, math.Round(area.Width)), max(1, math.Round(area.Height))
	}
	err = main.call(ctx, "viewport", nil, &view)
	if shot.FullPage {
		area = box{X: -view.X, Y: -view.Y, Width: view.ScrollWidth, Height: view.ScrollHeight}
	} else if shot.Target.IsZero() {
		area = box{Width: view.Width, Height: view.Height}
	}
	return area, view, err
}

// outermost carries boxes from the document's viewport to the tab's.
func (d *document) outermost(ctx context.Context, boxes []box) ([]box, error) {
	points := make([]point, 0, 2*len(boxes))
	for _, b := range boxes {
		points = append(points, point{b.X, b.Y}, point{b.X + b.Width, b.Y + b.Height})
	}
	for ; d.parent != nil; d = d.parent {
		if err := d.parent.call(ctx, "fromFrame", args{"frame": d.owner, "points": points}, &points); err != nil {
			return nil, err
		}
	}
	for i := range boxes {
		p, q := points[2*i], points[2*i+1]
		boxes[i] = box{boxes[i].ID, min(p.X, q.X), min(p.Y, q.Y), math.Abs(q.X - p.X), math.Abs(q.Y - p.Y)}
	}
	return boxes, nil
}

func (t *Tab) capture(ctx context.Context, main *document, area box, view viewport, shot Shot) ([]byte, error) {
	// Secrets are hidden, and so are frames that could not be asked for theirs.
	for _, d := range main.tree() {
		if !t.guarded() {
			break
		}
		silent := slices.DeleteFunc(slices.Clone(d.info.Frames), func(owner int) bool { return d.children[owner] != nil })
		defer d.start("unveil", nil)
		if err := d.call(ctx, "veil", args{"frames": silent}, nil); err != nil {
			return nil, err
		}
	}
	params := cdppage.CaptureScreenshotParams{Format: cdppage.CaptureScreenshotFormat(cmp.Or(shot.Format, "png")), OptimizeForSpeed: new(true)}
	if shot.Quality != 0 && params.Format != "png" {
		params.Quality = new(int64(shot.Quality))
	}
	if area != (box{Width: view.Width, Height: view.Height}) || view.Ratio != 1 {
		params.Clip = &cdppage.Viewport{X: view.X + area.X, Y: view.Y + area.Y, Width: area.Width, Height: area.Height, Scale: 1 / view.Ratio}
		params.CaptureBeyondViewport = new(area.X < 0 || area.Y < 0 || area.X+area.Width > view.Width || area.Y+area.Height > view.Height)
	}
	ctx, cancel := t.patience(ctx)
	defer cancel()
	r, err := cdp.Do(ctx, t.session(), cdppage.CaptureScreenshot, params)
	return r.Data, err
}

// label draws the refs of the controls onto the picture, which leaves the page untouched.
func (t *Tab) label(ctx context.Context, main *document, picture []byte, area box, fullPage bool) ([]byte, error) {
	q := query{Budget: ViewChars, View: true, Boxes: true}
	if fullPage {
		q = query{Budget: everything, Boxes: true}
	}
	s, err := t.look(ctx, main, q)
	if err != nil {
		return nil, err
	}
	decoded, err := png.Decode(bytes.NewReader(picture))
	if err != nil {
		return nil, err
	}
	canvas := image.NewRGBA(decoded.Bounds())
	draw.Draw(canvas, canvas.Rect, decoded, image.Point{}, draw.Src)
	for _, d := range main.tree() {
		boxes, err := d.outermost(ctx, s.boxes[d])
		if err != nil {
			return nil, err
		}
		for _, b := range boxes {
			at := image.Rect(0, 0, int(b.Width), int(b.Height)).Add(image.Pt(int(b.X-area.X), int(b.Y-area.Y)))
			if at.Overlaps(canvas.Rect) {
				drawLabel(canvas, at, Target{ref: t.Refs.number(d, b.ID)}.String())
			}
		}
	}
	var out bytes.Buffer
	err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, canvas)
	return out.Bytes(), err
}

func drawLabel(canvas *image.RGBA, at image.Rectangle, text string) {
	ink, face := image.NewUniform(color.RGBA{R: 200, B: 90, A: 255}), basicfont.Face7x13
	tag := image.Rect(0, 0, face.Advance*len(text)+2, face.Height-1).Add(image.Pt(max(at.Min.X, 0), max(at.Min.Y-face.Height+3, 0)))
	for _, r := range []image.Rectangle{
		tag, image.Rect(at.Min.X, at.Min.Y, at.Max.X, at.Min.Y+1), image.Rect(at.Min.X, at.Max.Y-1, at.Max.X, at.Max.Y),
		image.Rect(at.Min.X, at.Min.Y, at.Min.X+1, at.Max.Y), image.Rect(at.Max.X-1, at.Min.Y, at.Max.X, at.Max.Y),
	} {
		draw.Draw(canvas, r, ink, image.Point{}, draw.Src)
	}
	(&font.Drawer{Dst: canvas, Src: image.White, Face: face, Dot: fixed.P(tag.Min.X+1, tag.Max.Y-1)}).DrawString(text)
}
