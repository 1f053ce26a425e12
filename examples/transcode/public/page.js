// The page keeps no state: it shows what the server says, so a reload loses nothing.
// Names and reasons go in through textContent, never as HTML.

const element = (id) => document.getElementById(id);
const labels = { waiting: 'Waiting', publishing: 'Publishing', done: 'Done', failed: 'Failed' };

function newCard(video) {
  const card = element('video').content.firstElementChild.cloneNode(true);
  card.id = `video-${video.id}`;
  card.querySelector('.name').textContent = video.name;
  element('videos').prepend(card);
  return card;
}

function show(video) {
  const card = element(`video-${video.id}`) ?? newCard(video);
  if (card.dataset.state === 'done') {
    return;
  }
  card.dataset.state = video.state;
  card.querySelector('.state').textContent = labels[video.state] ?? `${Math.floor(100 * video.progress)}%`;
  Object.assign(card.querySelector('progress'), {
    value: video.progress,
    hidden: ['done', 'failed'].includes(video.state),
  });
  Object.assign(card.querySelector('.error'), { textContent: video.error, hidden: video.state !== 'failed' });

  if (video.state === 'done') {
    const url = `videos/${video.id}.mp4`;
    card.querySelector('video').src = url;
    Object.assign(card.querySelector('a'), { href: url, download: `${video.name.replace(/\.\w+$/, '')}.mp4` });
    card.querySelector('.result').hidden = false;
  }
}

async function poll() {
  try {
    const videos = await (await fetch('videos')).json();
    videos.reverse().forEach(show);
    element('empty').hidden = videos.length > 0;
    element('offline').hidden = true;
  } catch {
    element('offline').hidden = false;
  }
  setTimeout(poll, 300);
}

async function upload(file) {
  const body = new FormData();
  body.append('video', file);
  const response = await fetch(`videos?name=${encodeURIComponent(file.name)}`, { method: 'POST', body });
  if (!response.ok) {
    throw new Error(response.status === 400 ? (await response.json()).error : response.statusText);
  }
}

element('files').addEventListener('change', async ({ target: input }) => {
  const prompt = element('prompt').textContent;
  const refusals = [];
  input.disabled = true;
  for (const file of input.files) {
    element('prompt').textContent = `Uploading ${file.name}…`;
    await upload(file).catch((error) => refusals.push(`${file.name} was not uploaded. ${error.message}`));
  }
  Object.assign(element('refusal'), { textContent: refusals.join('\n'), hidden: refusals.length === 0 });
  Object.assign(input, { value: '', disabled: false });
  element('prompt').textContent = prompt;
});

poll();
