package chrome

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// A browser whose daemon has died drops its lock, and goes on writing to its profile.
func TestAProfileIsFreeOnlyOnceItsBrowserHasExited(t *testing.T) {
	settings, err := FromEnv()
	if err != nil {
		t.Fatal(err)
	}
	settings.Headless = true
	profile := Profile{Dir: t.TempDir(), PIDFile: filepath.Join(t.TempDir(), "pid")}
	old, err := Launch(t.Context(), settings, profile)
	if err != nil {
		t.Fatal(err)
	}
	defer old.Stop()
	_ = os.Remove(filepath.Join(profile.Dir, "SingletonLock"))
	go old.Stop()
	if err := profile.awaitFree(t.Context()); err != nil || isBrowser(strconv.Itoa(old.PID())) {
		t.Errorf("it was taken while the browser ran (%v)", err)
	}
}
