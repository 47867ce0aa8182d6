package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// caseStep is one step of a case.json, as testdata/cases/README.md describes it.
type caseStep struct {
	Do, Name, Role, Ref, As, Text, Option, Key, File, Page, Report string
	Nth                                                            int
	Accept, MustFail                                               bool
	To                                                             *caseStep
	OnError                                                        []caseStep
}

type caseRun struct {
	*agent
	site       *site
	folder     string
	remembered map[string]string
}

func TestCases(t *testing.T) { testCases(t, shared) }

func testCases(t *testing.T, h *home) {
	files := check(filepath.Glob("testdata/cases/*/case.json"))
	if len(files) < 20 {
		t.Fatalf("only %d cases", len(files))
	}
	for _, file := range files {
		folder := filepath.Dir(file)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			var c struct {
				Steps  []caseStep
				Expect struct{ Must, MustNot, Secret []string }
			}
			if err := json.Unmarshal(check(os.ReadFile(file)), &c); err != nil {
				t.Fatal(err)
			}
			run := caseRun{h.agent(t), newSite(t, http.FileServer(http.Dir(folder))), folder, map[string]string{}}
			run.steps(c.Steps)
			within(patience, func() bool {
				return !slices.ContainsFunc(c.Expect.Must, func(r string) bool { return !slices.Contains(run.site.received(), r) })
			})
			run.do("close") // after which no stray report can come
			reports := run.site.received()
			for _, must := range c.Expect.Must {
				if i := slices.Index(reports, must); i < 0 {
					t.Errorf("%q was not reported; got %q", must, reports)
				} else {
					reports = slices.Delete(reports, i, i+1)
				}
			}
			for _, report := range reports {
				if slices.ContainsFunc(slices.Concat(c.Expect.MustNot, c.Expect.Must), func(p string) bool { return strings.HasPrefix(report, p) }) {
					t.Errorf("%q was reported", report)
				}
			}
			lacks(t, run.told(), c.Expect.Secret...)
		})
	}
}

func (r caseRun) steps(steps []caseStep) {
	for _, step := range steps {
		switch err := r.step(step); {
		case step.MustFail && err == nil:
			r.t.Fatalf("%+v had to fail", step)
		case err != nil && step.OnError != nil:
			r.steps(step.OnError)
		case err != nil && !step.MustFail:
			r.t.Fatalf("%+v: %v", step, err)
		}
	}
}

func (r caseRun) try(tool string, pairs ...any) error {
	if reply := r.call(tool, pairs...); reply.failed {
		return errors.New(reply.text)
	}
	return nil
}

func retried(try func() error) (err error) {
	within(3*time.Second, func() bool { err = try(); return err == nil })
	return err
}

func (r caseRun) lookUp(step caseStep) (ref string, err error) {
	if step.Ref != "" {
		return r.remembered[step.Ref], nil
	}
	err = retried(func() error {
		refs := named(r.call("snapshot", "scope", "page").text, step.Role, step.Name)
		if len(refs) < max(step.Nth, 1) {
			return fmt.Errorf("no %s %q", step.Role, step.Name)
		}
		ref = refs[max(step.Nth, 1)-1]
		return nil
	})
	return ref, err
}

func (r caseRun) step(step caseStep) (err error) {
	var ref string
	if step.Name != "" || step.Ref != "" {
		if ref, err = r.lookUp(step); err != nil {
			return err
		}
	}
	switch step.Do {
	case "open":
		return r.try("navigate", "url", r.site.URL+"/index.html")
	case "click", "hover":
		return r.try(step.Do, "target", ref)
	case "type":
		return r.try("type", "target", ref, "text", step.Text)
	case "select":
		return r.try("select_option", "target", ref, "values", []string{step.Option})
	case "press":
		return r.try("press_key", "key", step.Key)
	case "drag":
		to, err := r.lookUp(*step.To)
		if err != nil {
			return err
		}
		return r.try("drag", "startTarget", ref, "endTarget", to)
	case "upload":
		path := write(r.t, filepath.Join(r.dir, step.File), string(check(os.ReadFile(filepath.Join(r.folder, step.File)))))
		return errors.Join(r.try("click", "target", ref), r.try("file_upload", "paths", []string{path}))
	case "dialog":
		return retried(func() error { return r.try("handle_dialog", "accept", step.Accept, "promptText", step.Text) })
	case "switchTab":
		return retried(func() error { return r.try("tabs", "action", "select", "tab", tabWith(r.do("tabs"), step.Page)) })
	case "see", "notSee":
		return retried(func() error {
			if strings.Contains(r.page(), step.Text) != (step.Do == "see") {
				return errors.New("the snapshot is otherwise")
			}
			return nil
		})
	case "snapshot":
		return errors.Join(r.try("snapshot"), r.try("snapshot", "scope", "page"), r.try("find", "role", "textbox"))
	case "remember":
		r.remembered[step.As] = ref
	case "signal":
		r.site.signal()
	case "wait":
		eventually(r.t, step.Report, func() bool { return slices.Contains(r.site.received(), step.Report) })
	default:
		r.t.Fatalf("unknown step %q", step.Do)
	}
	return nil
}
