// biome-ignore-all lint/a11y: a control without a role is what is being tested.
import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";

function App() {
  const [tasks, setTasks] = useState(["Water plants", "Pay rent", "Call Bo"]);
  const [draft, setDraft] = useState("");
  const [due, setDue] = useState("");
  const [level, setLevel] = useState("Low");
  const [query, setQuery] = useState("");
  const [found, setFound] = useState("");
  const [folded, setFolded] = useState(true);
  useEffect(() => {
    if (!query) return;
    const timer = setTimeout(() => setFound(`${tasks.filter((task) => task.includes(query)).length} found`), 300);
    return () => clearTimeout(timer);
  }, [query, tasks]);
  const add = (event) => {
    event.preventDefault();
    setTasks([...tasks, `${draft} (${level}, ${due})`]);
    setDraft("");
  };
  return (
    <main>
      <form onSubmit={add}>
        <input aria-label="Task" value={draft} onChange={(e) => setDraft(e.target.value)} />
        <input aria-label="Due" type="date" value={due} onChange={(e) => setDue(e.target.value)} />
        <select aria-label="Level" value={level} onChange={(e) => setLevel(e.target.value)}>
          <option>Low</option>
          <option>High</option>
        </select>
        <button type="submit">Add</button>
      </form>
      {tasks.map((task, i) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: it makes React reuse each row's nodes for another task.
        <div key={i}>
          {task}
          <button type="button" onClick={() => setTasks(tasks.toSpliced(i, 1))}>
            Remove
          </button>
        </div>
      ))}
      <input type="search" placeholder="Search" value={query} onChange={(e) => setQuery(e.target.value)} />
      <p>{found}</p>
      <div onClick={() => setFolded(!folded)}>Details</div>
      {folded || <p>Unfolded</p>}
    </main>
  );
}

createRoot(document.getElementById("app")).render(<App />);
