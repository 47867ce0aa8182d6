// Command bench runs tabmux, its peers and bare CDP in turns on one Chromium, and prints medians and ratios.
// docs/performance.md has the method. Run it from the repository's root.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"tabmux/internal/chrome"
)

//go:embed pages
var ownPages embed.FS

// setup is what all contenders share.
type setup struct {
	chrome, tabmux, peers string
	scratch               string
	site                  string
	lastOrder             atomic.Value
}

func main() {
	rounds := flag.Int("rounds", 3, "how often each contender starts cold and does everything")
	only := flag.String("only", "", "a regular expression for the contenders to run")
	docs := flag.String("docs", "/usr/share/doc/python3.11/html", "Python's HTML documentation")
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background(), *rounds, *only, *docs); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, rounds int, only, docs string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	s, err := prepare(scratch)
	if err != nil {
		return err
	}
	server, err := s.serve(docs)
	if err != nil {
		return err
	}
	defer server.Close()

	entrants := slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return !wanted.MatchString(c.name) })
	all := results{}
	var failures error
	for round := range rounds {
		for i := range entrants {
			c := entrants[(i+round)%len(entrants)]
			log.Printf("round %d: %s", round+1, c.name)
			dir, err := os.MkdirTemp(scratch, "")
			if err == nil {
				err = measure(ctx, s, c, dir, all.of(c.name))
			}
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", c.name, err))
			}
		}
	}
	if wanted.MatchString(endpoints[0].name) {
		log.Print("the CDP endpoint")
		entrants = append(entrants, endpoints...)
		failures = errors.Join(failures, measureEndpoints(ctx, s, scratch, 4*rounds, all))
	}
	if wanted.MatchString(httpAPI.name) {
		log.Print("the HTTP API")
		entrants = append(entrants, httpAPI)
		failures = errors.Join(failures, measureAPI(s, scratch, all.of(httpAPI.name)))
	}
	if wanted.MatchString(liveView.name) {
		log.Print("the live view")
		entrants = append(entrants, liveView)
		failures = errors.Join(failures, measureLive(ctx, s, scratch+"/live", all.of(liveView.name)))
	}
	// These two take long, and run only when named.
	for _, door := range scaleDoors {
		if only != "" && wanted.MatchString(door.name) {
			log.Print(door.name)
			entrants = append(entrants, door.contender)
			failures = errors.Join(failures, measureScale(ctx, s, door, all.of(door.name)))
		}
	}
	if only != "" && wanted.MatchString(soak.name) {
		entrants = append(entrants, soak)
		failures = errors.Join(failures, measureSoak(ctx, s, scratch+"/soak", all.of(soak.name)))
	}
	all.print(os.Stdout, entrants)
	return failures
}

func prepare(scratch string) (s *setup, err error) {
	s = &setup{scratch: scratch, tabmux: filepath.Join(scratch, "tabmux")}
	settings, err := chrome.FromEnv()
	if err == nil {
		s.chrome, err = settings.Find()
	}
	if err == nil {
		s.peers, err = filepath.Abs("bench/node_modules")
	}
	if err != nil {
		return nil, err
	}
	commands := []*exec.Cmd{exec.Command("go", "build", "-o", s.tabmux, "./cmd/tabmux")}
	if _, err := os.Stat(s.peers); err != nil {
		commands = append(commands, exec.Command("npm", "ci", "--ignore-scripts", "--prefix", "bench"))
	}
	for _, cmd := range commands {
		if out, err := cmd.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%s: %w\n%s", cmd, err, out)
		}
	}
	return s, os.Chmod(s.agentBrowser(), 0o755)
}

func (s *setup) serve(docs string) (*httptest.Server, error) {
	large, err := os.ReadFile(filepath.Join(docs, largePage))
	if err != nil {
		return nil, fmt.Errorf("%w; install python3.11-doc, or give -docs", err)
	}
	counter, _ := ownPages.ReadFile("pages/counter.html")
	_, button, _ := strings.Cut(string(counter), "</label></p>")
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(docs)))
	mux.Handle("/pages/", http.FileServerFS(ownPages))
	mux.HandleFunc("/"+largeCounterPage, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, strings.Replace(string(large), "</h1>", "</h1>"+button, 1))
	})
	mux.HandleFunc("/order", func(w http.ResponseWriter, r *http.Request) {
		order, _ := io.ReadAll(r.Body)
		s.lastOrder.Store(string(order))
		_, _ = io.WriteString(w, "Order placed")
	})
	mux.HandleFunc("/scale", scalePage)
	server := httptest.NewServer(mux)
	s.site = server.URL + "/"
	return server, nil
}
