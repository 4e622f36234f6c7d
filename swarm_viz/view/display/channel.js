// Ties a widget to the box from which a view takes its news. See live.js.
function connect(place, { get, onNews, reply }) {
  const box = ((window.swarmViz ??= {})[get("box")] ??= new EventTarget());
  const pass = () => {
    if (get("news")) box.news = JSON.parse(get("news"));
    box.dispatchEvent(new Event("news"));
  };
  box.reply = reply;
  onNews(pass);
  pass();
  if (get("opening")) new Function("place", get("opening"))(place);
}
