# The paper's outlook: objects all round the room, which she must turn to see.
layout: room
objects: 5
