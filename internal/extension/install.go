// Package extension is the way into the person's everyday Chrome: the extension's files, its native host, and the
// relay that makes it look like a browser that speaks CDP.
package extension

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"tabmux/internal/state"
)

// ID follows from the key in the manifest, so it is the same wherever the files lie.
const ID = "nphilgllgplnklhdkflgdijcienjkohf"

// Origin is what Chrome gives the native host as its first argument.
const Origin = "chrome-extension://" + ID + "/"

const hostName = "dev.tabmux.host"

//go:embed files
var files embed.FS

// Unpack writes the extension into a folder, with the variables that its host is to have.
func Unpack(dir, version string, env map[string]string) error {
	settings, err := json.Marshal(env)
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	entries, _ := fs.ReadDir(files, "files")
	for _, entry := range entries {
		data, _ := files.ReadFile("files/" + entry.Name())
		if entry.Name() == "manifest.json" {
			data = regexp.MustCompile(`"version": "[^"]*"`).ReplaceAll(data, []byte(`"version": "`+Numeric(version)+`"`))
		}
		err = errors.Join(err, state.WriteFile(filepath.Join(dir, entry.Name()), data))
	}
	return errors.Join(err, state.WriteFile(filepath.Join(dir, "settings.json"), settings))
}

// Numeric is a release as a manifest can have it: 1.2.3 of v1.2.3-rc1.
func Numeric(version string) string { return regexp.MustCompile(`\d+(\.\d+){0,3}`).FindString(version) }

// manifestIn is where a browser with that user-data folder looks for the host.
func manifestIn(userDataDir string) string {
	return filepath.Join(userDataDir, "NativeMessagingHosts", hostName+".json")
}

// Register tells the browsers with those user-data folders which program the host is. Windows has one list for all.
func Register(dir state.Dir, userDataDirs []string, program string) error {
	manifest, err := json.MarshalIndent(map[string]any{
		"name": hostName, "description": "tabmux", "path": program, "type": "stdio", "allowed_origins": []string{Origin},
	}, "", "  ")
	for _, folder := range places(dir, userDataDirs) {
		path := manifestIn(folder)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), state.WriteFile(path, manifest), list(path))
	}
	return err
}

// Registered returns the program that those browsers would start, if they can.
func Registered(dir state.Dir, userDataDirs []string) (string, error) {
	var manifest struct{ Path string }
	for _, folder := range places(dir, userDataDirs) {
		if data, _ := os.ReadFile(manifestIn(folder)); json.Unmarshal(data, &manifest) != nil {
			return "", fmt.Errorf("%s is missing or broken", manifestIn(folder))
		}
		if _, err := exec.LookPath(manifest.Path); err != nil {
			return "", fmt.Errorf("the program %s is no longer there", manifest.Path)
		}
	}
	return manifest.Path, nil
}

// Unpacked reports whether a folder has this release's extension.
func Unpacked(dir, version string) bool {
	var manifest struct{ Version string }
	data, _ := os.ReadFile(filepath.Join(dir, "manifest.json"))
	return json.Unmarshal(data, &manifest) == nil && manifest.Version == Numeric(version)
}

// Unregister undoes Register.
func Unregister(dir state.Dir, userDataDirs []string) (err error) {
	for _, folder := range places(dir, userDataDirs) {
		err = errors.Join(err, os.RemoveAll(manifestIn(folder)), list(""))
		// Only if they are empty, as Register may have made them.
		_ = os.Remove(filepath.Dir(manifestIn(folder)))
		_ = os.Remove(folder)
	}
	return err
}
