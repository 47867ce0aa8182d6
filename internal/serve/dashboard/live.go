package dashboard

import (
	"cmp"
	"context"
	"encoding/binary"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/page"
)

// serveLive sends a tab's pictures, each after its size in CSS pixels, and takes the person's input.
func (d *Dashboard) serveLive(ctx context.Context, conn *websocket.Conn, r *http.Request) error {
	t, err := d.tab(ctx, r.PathValue("browser"), hub.TabNumber(r.PathValue("tab")))
	if err != nil {
		return err
	}
	t.Revive(ctx)
	view, end, err := t.Live(ctx)
	if err != nil {
		return err
	}
	defer end()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The page says when it has drawn a picture, so none waits in a socket's buffer to be shown late.
	undrawn := make(chan struct{}, 2)
	go func() {
		defer cancel()
		receive(ctx, conn, func(g page.Gesture) {
			if g.Type != "drawn" {
				perform(ctx, conn, t, g)
				return
			}
			select {
			case <-undrawn:
			default:
			}
		})
	}()
	go func() {
		for scene, err := view.NextScene(ctx); err == nil; scene, err = view.NextScene(ctx) {
			_ = send(ctx, conn, map[string]any{"scene": scene})
		}
	}()
	for {
		select {
		case undrawn <- struct{}{}:
		case <-ctx.Done():
			return nil
		}
		picture, err := view.NextPicture(ctx)
		if err != nil {
			return nil
		}
		size := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, uint16(picture.Width)), uint16(picture.Height))
		if conn.Write(ctx, websocket.MessageBinary, append(size, picture.JPEG...)) != nil {
			return nil
		}
	}
}

func perform(ctx context.Context, conn *websocket.Conn, t *hub.Tab, g page.Gesture) {
	var err error
	if g.Type == "go" && !slices.Contains([]string{"back", "forward", "reload"}, g.Text) {
		g.Text, err = guard.Address(g.Text)
	}
	if err != nil {
		_ = send(ctx, conn, map[string]string{"error": message(err)})
		return
	}
	switch taken := t.Perform(g); g.Type {
	case "text", "compose":
		// Inserted text does not queue behind keys, nor keys behind it.
		limited, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		_ = taken(limited)
	case "go", "dialog":
		go func() {
			if err := taken(ctx); err != nil {
				_ = send(ctx, conn, map[string]string{"error": message(err)})
			}
		}()
	}
}

// serveDesktop carries VNC.
func (d *Dashboard) serveDesktop(ctx context.Context, conn *websocket.Conn, r *http.Request) error {
	b, err := d.hub.Running(r.PathValue("browser"))
	if err != nil || b.Desktop == nil {
		return cmp.Or(err, fault.New(fault.NotFound, "that browser has no desktop"))
	}
	defer b.Viewing()()
	return b.Desktop.Serve(ctx, websocket.NetConn(ctx, conn, websocket.MessageBinary))
}
