package extension

import (
	"errors"

	"golang.org/x/sys/windows/registry"

	"tabmux/internal/state"
)

// places has one manifest, which the registry names.
func places(dir state.Dir, _ []string) []string { return []string{string(dir)} }

// list enters a manifest in the registry, or takes the entry out. Brave reads Chrome's.
func list(manifest string) (err error) {
	for _, brand := range []string{`Google\Chrome`, "Chromium", `Microsoft\Edge`} {
		path := `Software\` + brand + `\NativeMessagingHosts\` + hostName
		if manifest == "" {
			if failure := registry.DeleteKey(registry.CURRENT_USER, path); !errors.Is(failure, registry.ErrNotExist) {
				err = errors.Join(err, failure)
			}
			continue
		}
		key, _, failure := registry.CreateKey(registry.CURRENT_USER, path, registry.SET_VALUE)
		if failure == nil {
			failure = errors.Join(key.SetStringValue("", manifest), key.Close())
		}
		err = errors.Join(err, failure)
	}
	return err
}
