package chrome

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// brand says where one make of browser is installed, and where it keeps the person's everyday profile.
type brand struct {
	commands, app, exe          string // on Linux, macOS and Windows
	linuxData, macData, winData string
}

// brands is in the order in which they are wanted.
var brands = []brand{
	{"google-chrome google-chrome-stable /opt/google/chrome/chrome", "Google Chrome", `Google\Chrome\Application\chrome.exe`, "google-chrome", "Google/Chrome", `Google\Chrome`},
	{"chromium chromium-browser", "Chromium", `Chromium\Application\chrome.exe`, "chromium", "Chromium", "Chromium"},
	{"microsoft-edge microsoft-edge-stable", "Microsoft Edge", `Microsoft\Edge\Application\msedge.exe`, "microsoft-edge", "Microsoft Edge", `Microsoft\Edge`},
	{"brave-browser brave", "Brave Browser", `BraveSoftware\Brave-Browser\Application\brave.exe`, "BraveSoftware/Brave-Browser", "BraveSoftware/Brave-Browser", `BraveSoftware\Brave-Browser`},
}

func (b brand) binaries(goos string, getenv func(string) string) (paths []string) {
	switch goos {
	case "darwin":
		for _, root := range []string{"", getenv("HOME")} {
			paths = append(paths, root+"/Applications/"+b.app+".app/Contents/MacOS/"+b.app)
		}
	case "windows":
		for _, root := range []string{"ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"} {
			if dir := getenv(root); dir != "" {
				paths = append(paths, dir+`\`+b.exe)
			}
		}
	default:
		paths = strings.Fields(b.commands)
	}
	return paths
}

// everyday is the brand's default user-data folder.
func (b brand) everyday() string {
	config, _ := os.UserConfigDir()
	switch runtime.GOOS {
	case "darwin":
		return filepath.Join(config, b.macData)
	case "windows":
		return filepath.Join(os.Getenv("LOCALAPPDATA"), b.winData, "User Data")
	}
	return filepath.Join(config, b.linuxData)
}

// brandOf returns the brand whose everyday folder is dir or holds it.
func brandOf(dir string) (brand, bool) {
	for _, b := range brands {
		everyday, _ := os.Stat(b.everyday())
		for up := dir; up != filepath.Dir(up); up = filepath.Dir(up) {
			if info, err := os.Stat(up); up == b.everyday() || err == nil && everyday != nil && os.SameFile(info, everyday) {
				return b, true
			}
		}
	}
	return brand{}, false
}

// installed returns the brand's binary, or "".
func (b brand) installed() string {
	for _, candidate := range b.binaries(runtime.GOOS, os.Getenv) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}
