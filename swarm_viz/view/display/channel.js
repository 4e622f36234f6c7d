// Ties a widget to the box from which a view takes its messages. See live.js.
function connect(place, { get, onMessage, reply }) {
  const box = ((window.swarmViz ??= {})[get("box")] ??= new EventTarget());
  const pass = () => {
    if (get("message")) box.message = JSON.parse(get("message"));
    box.dispatchEvent(new Event("message"));
  };
  box.reply = reply;
  onMessage(pass);
  pass();
  if (get("opening")) new Function("place", get("opening"))(place);
}
