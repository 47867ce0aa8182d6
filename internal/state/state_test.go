package state

import (
	"fmt"
	"os"
	"sync"
	"testing"
)

func TestUpdatesLoseNothing(t *testing.T) {
	dir := Dir(t.TempDir())
	// As Notepad saves it.
	if err := os.WriteFile(dir.Path("config.json"), []byte("\uFEFF{\r\n\"version\": 1, \"allowedOrigins\": [\"localhost\"]}\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var all sync.WaitGroup
	for i := range 10 {
		all.Go(func() {
			if err := dir.Update(func(c *Config) error { c.AllowedOrigins = append(c.AllowedOrigins, fmt.Sprint(i)); return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if config, err := dir.Config(); err != nil || len(config.AllowedOrigins) != 11 || config.Version != 1 {
		t.Errorf("%+v, %v", config, err)
	}
}

func TestAFileThatIsNotUnderstoodIsLeftAlone(t *testing.T) {
	for _, content := range []string{`{"version": 99}`, `{"allowedOrigins": [`} {
		dir := Dir(t.TempDir())
		if err := os.WriteFile(dir.Path("config.json"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		err := dir.Update(func(*Config) error { return nil })
		if now, _ := os.ReadFile(dir.Path("config.json")); err == nil || string(now) != content {
			t.Errorf("%s became %s, %v", content, now, err)
		}
	}
}
