package state

import (
	"os"
	"path/filepath"
	"time"
)

// Slot is a WebDriver session that a daemon has made and not yet deleted.
type Slot struct {
	URL  string    `json:"url"`
	Made time.Time `json:"made"`
}

type slotsFile struct {
	Version int    `json:"version"`
	Slots   []Slot `json:"slots"`
}

// Slots reads them.
func (d Dir) Slots() ([]Slot, error) {
	var file slotsFile
	err := d.read("grid.json", &file, &file.Version)
	return file.Slots, err
}

// SetSlots replaces them. Only the daemon calls it.
func (d Dir) SetSlots(slots []Slot) error {
	return d.write("grid.json", slotsFile{configVersion, slots})
}

// Standing is which browser a session with --fallback is on. Commands keep it on disk, as each is a process.
type Standing struct {
	Version int  `json:"version"`
	Local   bool `json:"local"`
	LastRef int  `json:"lastRef"`
	Moved   bool `json:"moved"` // and the browser has not been told
}

// Standing reads that of the session with the key.
func (d Dir) Standing(key string) (s Standing, err error) {
	err = d.read(filepath.Join("fallback", key+".json"), &s, &s.Version)
	return s, err
}

// SetStanding replaces it.
func (d Dir) SetStanding(key string, s Standing) error {
	if err := os.MkdirAll(d.Path("fallback"), 0o700); err != nil {
		return err
	}
	return d.write(filepath.Join("fallback", key+".json"), s)
}
