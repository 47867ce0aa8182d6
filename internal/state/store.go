package state

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// Values is a browser's key-value store for scripts.
type Values map[string]json.RawMessage

type storeFile struct {
	Version int    `json:"version"`
	Values  Values `json:"values"`
}

func storeName(browser string) string { return filepath.Join("stores", browser+".json") }

// Store reads a browser's values.
func (d Dir) Store(browser string) (Values, error) {
	file := storeFile{Values: Values{}}
	err := d.read(storeName(browser), &file, &file.Version)
	return file.Values, err
}

// SetStore replaces them. Only the daemon calls it.
func (d Dir) SetStore(browser string, values Values) error {
	if len(values) == 0 {
		return os.RemoveAll(d.Path(storeName(browser)))
	}
	if err := os.MkdirAll(d.Path("stores"), 0o700); err != nil {
		return err
	}
	return d.write(storeName(browser), storeFile{configVersion, values})
}
