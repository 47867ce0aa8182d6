package mux

import (
	"path/filepath"
	"slices"
	"strings"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/hub"
)

// A rule forwards or answers a command, or returns why it is refused.
type rule func(*command) error

var rules = map[string]rule{}

func init() {
	for _, group := range []struct {
		methods string
		check   rule
	}{
		{"Browser.getVersion Browser.getWindowForTarget Browser.getWindowBounds SystemInfo.getInfo Schema.getDomains IO.read IO.close " +
			"Runtime.runIfWaitingForDebugger Storage.getCookies Target.getTargetInfo Target.closeTarget Target.setDiscoverTargets " +
			"Target.attachToBrowserTarget Target.autoAttachRelated", allowed},
		// A client's tabs behave as if in front already, and its viewport is emulated. Clients send these in
		// passing, and give up if they fail.
		{"Page.bringToFront Target.activateTarget Browser.setWindowBounds", acknowledged},
		{"Network.clearBrowserCookies DOMStorage.clear IndexedDB.deleteDatabase IndexedDB.clearObjectStore CacheStorage.deleteCache " +
			"ServiceWorker.unregister ServiceWorker.stopAllWorkers", inOwnContext},
		{"Storage.clearCookies Browser.grantPermissions Browser.setPermission Browser.resetPermissions Target.disposeBrowserContext", forOwnContext},
		{"Network.setCookie Network.setCookies Storage.setCookies Network.deleteCookies", changeCookies},
		{"Browser.setDownloadBehavior Page.setDownloadBehavior", setDownloadRule},
		{"Target.setAutoAttach Target.attachToTarget", flattened},
		{"Target.detachFromTarget", detach},
		{"Target.createTarget", createTarget},
		{"Target.getTargets", getTargets},
		{"Target.createBrowserContext", createContext},
		{"Target.getBrowserContexts", getContexts},
		{"Browser.cancelDownload", cancelDownload},
		{"Browser.close", disconnect},
		{"Page.navigate", navigate},
		{"Input.dispatchMouseEvent", mouse},
		{"Tracing.start", trace},
	} {
		for method := range strings.FieldsSeq(group.methods) {
			rules[method] = group.check
		}
	}
}

// errNoTarget is Chrome's own, so that another client's tab is as unknown as a closed one.
var errNoTarget = &cdp.Error{Code: -32602, Message: "No target with given id found"}

// reach refuses a target that the client may not use.
func (c *client) reach(id target.ID) error {
	found, err := cdp.Do(c.ctx, c.access.Conn.Root(), target.GetTargetInfo, target.GetTargetInfoParams{TargetID: id})
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || !c.seen[id] && c.access.Relation(found.TargetInfo) < hub.Shared && !c.access.MadeOverHTTP(id) {
		return errNoTarget
	}
	c.seen[id] = true
	return nil
}

// checkReferences refuses a command that names another client's target or context.
func (cmd *command) checkReferences() error {
	if id := cmd.text("targetId"); id != "" {
		if err := cmd.client.reach(target.ID(id)); err != nil {
			return err
		}
	}
	id := proto.BrowserContextID(cmd.text("browserContextId"))
	if own, shared := cmd.client.access.ContextOwner(id); id != "" && !own && !shared {
		return &cdp.Error{Code: -32602, Message: "Failed to find browser context with id " + string(id)}
	}
	return nil
}

func allowed(cmd *command) error {
	cmd.forward()
	return nil
}

func acknowledged(cmd *command) error {
	cmd.answer(nothing, nil)
	return nil
}

func unoffered(cmd *command) error {
	return &cdp.Error{Code: codeNoMethod, Message: "'" + cmd.Method + "' wasn't found: tabmux offers no command on the whole browser or its window, which others share"}
}

func (cmd *command) ifOwn(context proto.BrowserContextID) error {
	if own, _ := cmd.client.access.ContextOwner(context); !own {
		return refuse("%s would change the profile that others share; use a browser context of your own", cmd.Method)
	}
	return allowed(cmd)
}

// inOwnContext is for commands that work on their page's context, and forOwnContext for those that name one.
func inOwnContext(cmd *command) error { return cmd.ifOwn(cmd.to.context) }

func forOwnContext(cmd *command) error {
	return cmd.ifOwn(proto.BrowserContextID(cmd.text("browserContextId")))
}

// flattened keeps every message in sight: those of a nested session would travel inside strings.
func flattened(cmd *command) error {
	cmd.set("flatten", true)
	return allowed(cmd)
}

func detach(cmd *command) error {
	if cmd.text("sessionId") == "" {
		return refuse("give the sessionId to detach")
	}
	return allowed(cmd) // Chrome looks only among the sender's own
}

// checkAddress refuses the browser's own pages, which can wipe the profile or end the browser.
func checkAddress(address string) error {
	address = strings.ToLower(strings.Map(func(r rune) rune {
		if r <= ' ' {
			return -1
		}
		return r
	}, address))
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(address, "view-source:"), ":")
	rest, _, _ = strings.Cut(strings.Trim(rest, "/"), "#")
	rest, _, _ = strings.Cut(rest, "?")
	internal := slices.Contains([]string{"chrome", "about", "edge", "brave", "devtools", "chrome-untrusted"}, scheme)
	if internal && !slices.Contains([]string{"blank", "srcdoc", "version", "crash", "kill", "hang"}, rest) {
		return refuse("the browser's own pages reach other clients' tabs, and are closed")
	}
	return nil
}

func navigate(cmd *command) error {
	if err := checkAddress(cmd.text("url")); err != nil {
		return err
	}
	return allowed(cmd)
}

func mouse(cmd *command) error {
	held := string(cmd.fields["modifiers"])
	if cmd.text("type") == "mouseReleased" && (cmd.text("button") == "middle" || held != "" && held != "0") {
		cmd.client.access.ExpectStray()
	}
	return allowed(cmd)
}

func trace(cmd *command) error {
	if !cmd.client.access.AllTabs() {
		return refuse("a trace records every tab of the browser; connect with the URL of `tabmux url --all-tabs`")
	}
	return allowed(cmd)
}

func createTarget(cmd *command) error {
	c := cmd.client
	if err := checkAddress(cmd.text("url")); err != nil {
		return err
	}
	if string(cmd.fields["forTab"]) == "true" || string(cmd.fields["hidden"]) == "true" {
		return refuse("forTab and hidden are not offered; create a page")
	}
	claim, err := c.access.Opening()
	if err != nil {
		return err
	}
	delete(cmd.fields, "focus")
	delete(cmd.fields, "windowState")
	cmd.set("background", true)
	c.mu.Lock()
	c.creating++
	c.mu.Unlock()
	// The root session outlives the client, so a tab that is made as it dies still gets its owner.
	c.access.Conn.Root().Then(cmd.Method, cmd.fields, func(result []byte, err error) {
		var made target.CreateTargetResult
		_ = cdp.Decode(result, &made)
		claim(made.TargetID)
		// The reply on the client's own session comes after that session's events about the tab.
		c.home.Then("Browser.getVersion", nothing, func([]byte, error) {
			c.mu.Lock()
			c.creating--
			c.mu.Unlock()
			cmd.answer(made, err)
		})
	})
	return nil
}

func getTargets(cmd *command) error {
	cmd.then(func(result []byte, err error) (any, error) {
		var all struct {
			Infos []jsontext.Value `json:"targetInfos"`
		}
		_ = cdp.Decode(result, &all)
		all.Infos = slices.DeleteFunc(all.Infos, func(raw jsontext.Value) bool {
			info := new(target.Info)
			return cdp.Decode(raw, info) != nil || cmd.client.access.Relation(info) < hub.Shared
		})
		return all, err
	})
	return nil
}

func createContext(cmd *command) error {
	cmd.set("disposeOnDetach", true)
	cmd.then(func(result []byte, err error) (any, error) {
		var made target.CreateBrowserContextResult
		if err == nil && cdp.Decode(result, &made) == nil {
			cmd.client.access.ClaimContext(made.BrowserContextID)
		}
		return made, err
	})
	return nil
}

func getContexts(cmd *command) error {
	cmd.then(func(result []byte, err error) (any, error) {
		var all struct {
			BrowserContextIDs []proto.BrowserContextID `json:"browserContextIds"` // also when empty
			Default           string                   `json:"defaultBrowserContextId,omitempty"`
		}
		_ = cdp.Decode(result, &all)
		all.BrowserContextIDs = slices.DeleteFunc(all.BrowserContextIDs, func(id proto.BrowserContextID) bool {
			own, _ := cmd.client.access.ContextOwner(id)
			return !own
		})
		return all, err
	})
	return nil
}

func setDownloadRule(cmd *command) error {
	var rule hub.DownloadRule
	if err := cdp.Decode(cmd.Params, &rule); err != nil || strings.HasPrefix(rule.Behavior, "allow") && !filepath.IsAbs(rule.Dir) {
		return refuse("give a behavior, and for allow an absolute downloadPath")
	}
	cmd.client.access.SetDownloadRule(rule)
	return acknowledged(cmd)
}

func cancelDownload(cmd *command) error {
	if !cmd.client.access.OwnsDownload(cmd.text("guid")) {
		return refuse("no download of yours has that guid")
	}
	return allowed(cmd)
}

func disconnect(cmd *command) error {
	cmd.answer(nothing, nil)
	cmd.client.drop(errFinished)
	return nil
}
