package chrome

import (
	"slices"
	"testing"
)

func TestSettingsFromEnv(t *testing.T) {
	t.Setenv("TABMUX_CHROME_ARGS", `--lang=de  "--user-agent=A (b; c)" --x='$HOME'`+"\r\n")
	t.Setenv("TABMUX_HEADLESS", " True ")
	s, err := FromEnv()
	if err != nil || !s.Headless || !slices.Equal(s.Args, []string{"--lang=de", "--user-agent=A (b; c)", "--x=$HOME"}) {
		t.Errorf("%+v, %v", s, err)
	}
	t.Setenv("TABMUX_CHROME_ARGS", `--a=b;c --lost`)
	if s, err := FromEnv(); err == nil {
		t.Errorf("flags were dropped without a word: %q", s.Args)
	}
}

func TestCandidates(t *testing.T) {
	env := map[string]string{"HOME": "/Users/a", "LOCALAPPDATA": `C:\L`}
	for goos, want := range map[string]string{
		"darwin":  "/Users/a/Applications/Brave Browser.app/Contents/MacOS/Brave Browser",
		"windows": `C:\L\Google\Chrome\Application\chrome.exe`,
		"linux":   "chromium",
	} {
		var got []string
		for _, b := range brands {
			got = append(got, b.binaries(goos, func(name string) string { return env[name] })...)
		}
		if !slices.Contains(got, want) {
			t.Errorf("%s: %q", goos, got)
		}
	}
}
