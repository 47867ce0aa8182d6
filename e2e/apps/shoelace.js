import "@shoelace-style/shoelace/dist/themes/light.css";
import { serialize } from "@shoelace-style/shoelace";

document.getElementById("app").innerHTML = `
  <form>
    <sl-input name="name" label="Name" help-text="As on the door" clearable></sl-input>
    <sl-textarea name="notes" label="Notes"></sl-textarea>
    <sl-select name="floor" label="Floor"><sl-option value="1">First</sl-option><sl-option value="2">Second</sl-option></sl-select>
    <sl-checkbox name="pets">Pets</sl-checkbox> <sl-switch name="lift">Lift</sl-switch>
    <sl-radio-group name="size" label="Size" value="s"><sl-radio value="s">Small</sl-radio><sl-radio value="l">Large</sl-radio></sl-radio-group>
    <sl-range name="rooms" label="Rooms" max="9"></sl-range>
  </form>
  <sl-tab-group>
    <sl-tab slot="nav" panel="a">General</sl-tab><sl-tab slot="nav" panel="b">Advanced</sl-tab>
    <sl-tab-panel name="a">General text</sl-tab-panel><sl-tab-panel name="b">Advanced text</sl-tab-panel>
  </sl-tab-group>
  <sl-details summary="Terms">Terms text</sl-details>
  <sl-tree><sl-tree-item expanded>Fruit<sl-tree-item>Fig</sl-tree-item></sl-tree-item></sl-tree>
  <sl-dropdown><sl-button slot="trigger" caret>Actions</sl-button><sl-menu><sl-menu-item>Review</sl-menu-item></sl-menu></sl-dropdown>
  <sl-dialog label="Send it?"><sl-button slot="footer" id="send">Send</sl-button></sl-dialog>`;
const dialog = document.querySelector("sl-dialog");
document.querySelector("sl-menu").addEventListener("sl-select", () => dialog.show());
document.getElementById("send").addEventListener("click", () => {
  fetch("/report", { method: "POST", body: JSON.stringify(serialize(document.forms[0])) });
  dialog.hide();
});
