package main

import (
	"context"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/chrome"
)

// bare is the floor: Chrome on a pipe, with tabmux's flags, and nothing but the commands that the work needs.
// Its view is the page's innerText.
type bare struct {
	*chrome.Process
	tab    *cdp.Session
	loaded chan struct{}
}

func startBare(ctx context.Context, s *setup, dir string) (driver, error) {
	process, err := chrome.Launch(ctx, chrome.Settings{Binary: s.chrome, Headless: true}, chrome.Profile{Dir: filepath.Join(dir, "profile")})
	if err != nil {
		return nil, err
	}
	b := &bare{Process: process, loaded: make(chan struct{}, 1)}
	root := process.Conn.Root()
	made, err := cdp.Do(ctx, root, target.CreateTarget, target.CreateTargetParams{URL: "about:blank"})
	if err != nil {
		return b, err
	}
	attached, err := cdp.Do(ctx, root, target.AttachToTarget, target.AttachToTargetParams{TargetID: made.TargetID, Flatten: new(true)})
	if err != nil {
		return b, err
	}
	b.tab = root.Child(attached.SessionID)
	cdp.Start(b.tab, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: 1280, Height: 720, DeviceScaleFactor: 1})
	_, err = cdp.Do(ctx, b.tab, page.Enable, page.EnableParams{})
	b.tab.Handle(func(e cdp.Event) {
		if e.Method == page.LoadEventFired.Method {
			select {
			case b.loaded <- struct{}{}:
			default:
			}
		}
	})
	return b, err
}

func (b *bare) do(ctx context.Context, v verb, args ...string) (string, error) {
	switch v {
	case open:
		if _, err := cdp.Do(ctx, b.tab, page.Navigate, page.NavigateParams{URL: args[0]}); err != nil {
			return "", err
		}
		select {
		case <-b.loaded:
			return "", nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	case view:
		r, err := cdp.Do(ctx, b.tab, runtime.Evaluate, runtime.EvaluateParams{Expression: "document.body.innerText"})
		if err != nil {
			return "", err
		}
		return string(r.Result.Value), nil
	case shoot:
		r, err := cdp.Do(ctx, b.tab, page.CaptureScreenshot, page.CaptureScreenshotParams{OptimizeForSpeed: new(true)})
		return string(r.Data), err
	}
	return "", errUnable
}

func (b *bare) close() { b.Stop() }
