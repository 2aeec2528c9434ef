format: 1
area: [0, 42, 160, 144]
background: [0, 0, 0]
frames: 2
player: player
classes:
  player: {sheets: [player.png]}
  bank: {sheets: [bank.png]}
  police: {sheets: [police.png]}
  dynamite: {sheets: [dynamite.png], visible: 1}
